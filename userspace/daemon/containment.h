/* Tells the kernel what `run --contain` needs to know. bpf/contain.bpf.h does the refusing. */
#pragma once

#include "userspace/daemon/daemon.h"

/* Finds the secrets' readers on this machine, and attaches to the cgroup. */
bool containment_begin(Daemon *daemon, const Watch *watch, char **environment, GError **error);

/* Until the run is sealed, opens the way to the harness and to what the objective expects. */
void containment_update(Daemon *daemon, const Watch *watch, const Session *session, pid_t caller);
