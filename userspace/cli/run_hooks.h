/* How the agent of `sidelight run` comes to call the hook. */
#pragma once

#include "userspace/harness/harness.h"
#include "userspace/launch/mount_namespace.h"

/* Puts the hook into each harness's managed settings, as the run's mount namespace shows them. */
bool run_hooks_add_settings(MountNamespace *mounts, bool observe, GError **error);

/* A copy of `environment` in which any other program finds the hook and its socket. */
char **run_hooks_environment(char **environment, const MountNamespace *mounts, bool observe);

/* If the command is a harness that would hand its work to a server, has it do the work itself. */
void run_hooks_keep_in_process(HarnessCommand *command);

/*
 * For a `run` without root: does the above, and if the harness has not been set up, gives it the
 * hook through its options or its environment.
 */
bool run_hooks_add_without_root(HarnessCommand *command, GError **error);
