/* Sees to it that no process which the kernel has stopped stays stopped for good. */
#pragma once

#include "userspace/monitor/state.h"

/* Continues those that have waited too long for an answer about their sockets. A command that has
 * waited too long for its verdict is ended. */
void pauses_settle_overdue(const MonitorState *state);

/* Continues them all, because the sensor is being removed. */
void pauses_release_all(const MonitorState *state);

/*
 * For a daemon that stops while it guards something. Leaves a process behind that waits as long as
 * a hook would. If no daemon has come by then, it settles all pauses.
 */
void pauses_leave_keeper(const MonitorState *state);
