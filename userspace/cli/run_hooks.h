/* How the agent of `sidelight run` comes to call the hook. */
#pragma once

#include "userspace/harness/harness.h"
#include "userspace/launch/mount_namespace.h"

/* Has each harness find the hook in its managed settings. */
bool run_hooks_add_settings(MountNamespace *mounts, bool observe, GError **error);

/* A copy of `environment` in which any other program finds the hook and its socket. */
char **run_hooks_environment(char **environment, const MountNamespace *mounts, bool observe);

/* If the command is a harness that would hand its work to a server, has it do the work itself. */
void run_hooks_keep_in_process(HarnessCommand *command);

/* That, and gives a harness that has not been set up the hook by its options or its environment. */
bool run_hooks_add_without_root(HarnessCommand *command, GError **error);
