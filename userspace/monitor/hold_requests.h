/* Carrying out the worker's answers to the kernel's holds: see bpf/guard.h. */
#pragma once

#include "userspace/monitor/state.h"

/* Helpers serve these, since a process can make a call on its socket wait for as long as it likes.
 */
ServeFunc serve_rule, serve_shut;

ServeFunc serve_guard_cgroup;

/* Lets those go on that have been stopped for too long, or all. */
void hold_requests_resume_overdue(const MonitorState *state, bool all);
