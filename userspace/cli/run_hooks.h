/* How the agent of `sidelight run` comes to call the hook. */
#pragma once

#include "userspace/launch/mount_namespace.h"

/* Has each harness find the hook in its managed settings. */
bool run_hooks_add_settings(MountNamespace *mounts, bool observe, GError **error);

/* A copy of `environment` in which any other program finds the hook and its socket. */
char **run_hooks_environment(char **environment, const MountNamespace *mounts, bool observe);
