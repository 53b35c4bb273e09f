/*
 * A process that waits for `run` to die, and then ends the agent, so that it does not go on
 * unwatched.
 */
#pragma once

#include "userspace/launch/cgroup.h"
#include "userspace/launch/mount_namespace.h"

typedef struct Watchdog Watchdog;

/* Call before the store or the sensor is opened, so that it holds neither. */
Watchdog *watchdog_start(Cgroup *cgroup, MountNamespace *mounts, GError **error);
void watchdog_stop(Watchdog *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watchdog, watchdog_stop)
