/* Starts a saver: see undo/saver.h. The helper that serves these requests becomes the saver itself.
 */
#pragma once

#include "userspace/monitor/state.h"

ServeFunc serve_inspector, serve_saver, serve_saver_for_caller, serve_remove_old_copies;

/*
 * For a command that runs as root: forks a process that waits to be told a user's id, and then
 * becomes their saver. Returns its socket, or -1.
 */
int saver_start_for_command(const char *store, const Policy *policy, pid_t *saver, GError **error);
