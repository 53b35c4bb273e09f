/* The monitor's part in holding commands: it continues a stopped process, or ends it. */
#pragma once

#include "userspace/monitor/state.h"

ServeFunc serve_pass_command, serve_end_command;

/* Ends a command that no verdict has come for, and tells it why. */
void command_end_unjudged(const MonitorState *state, pid_t pid);
