/*
 * A request that may take long gets a process of its own, which answers and exits. So a slow disk,
 * a name service or a huge folder holds up nobody else, and is given up on after a while.
 */
#pragma once

#include "userspace/monitor/state.h"

/* Starts the helper for a request that is not a quick one. `fd` stays the caller's to close. */
bool helper_start(MonitorState *state, const MonitorRequest *request, int fd, GError **error);

/* Gives the savers a moment to end, once their worker has gone. */
void helpers_await_savers(void);
