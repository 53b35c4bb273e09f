/* Sees to it that no process which the kernel has stopped stays stopped for good. */
#pragma once

#include "userspace/monitor/state.h"

/* Continues those that have waited too long for an answer about their sockets. A command that has
 * waited too long for its verdict is ended. */
void pauses_settle_overdue(const MonitorState *state);

/* Continues them all, because the sensor is being removed. */
void pauses_release_all(const MonitorState *state);

/*
 * Starts the keeper, which outlives the daemon however that ends, and then waits as long as a hook
 * would. If no daemon has come by then, it settles all pauses. Returns its pid, or -1.
 */
pid_t pauses_start_keeper(const MonitorState *state, GError **error);

/* For a daemon that stops. The keeper is left behind only if commands are still held. */
void pauses_part_with_keeper(const MonitorState *state, pid_t keeper);
