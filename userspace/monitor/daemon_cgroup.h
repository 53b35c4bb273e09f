/*
 * The cgroup into which a daemon moves a watched process that is in the root cgroup. The guard's
 * programs are attached to cgroups, and attaching them to the root would affect the whole host.
 *
 * Each daemon has its own, named sidelight/INSTANCE after its sensor, and locks it while it runs.
 * No daemon removes a locked cgroup, and the kernel removes none that has a process or a child. So
 * daemons don't disturb each other, whatever namespaces they are in.
 */
#pragma once

#include "userspace/sensor/sensor.h"

typedef struct DaemonCgroup DaemonCgroup;

/*
 * Makes and locks the cgroup, and removes those that dead daemons left. Returns NULL if cgroups
 * can't be made. Call it before giving up CAP_DAC_OVERRIDE: the root cgroup has mode 0555.
 */
DaemonCgroup *daemon_cgroup_new(const char *mount, gint64 instance);

/* Unlocks the cgroup, and removes each daemon's cgroup that is neither locked nor in use. */
void daemon_cgroup_free(DaemonCgroup *self);

/*
 * Attaches the guard to the cgroup of a process, after moving the process here if it is in the root
 * cgroup. `self` and `mount` may be NULL.
 */
bool daemon_cgroup_guard_process(const DaemonCgroup *self, const char *mount, Sensor *sensor,
                                 pid_t pid, GError **error);

/* Moves a process of the daemon's own here. */
void daemon_cgroup_take_process(const DaemonCgroup *self, pid_t pid);
