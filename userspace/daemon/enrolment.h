/* Beginning to watch what is already running. No process is moved. */
#pragma once

#include "userspace/daemon/daemon.h"

/* The family of the store's state that holds the patterns. */
#define CGROUP_PATTERNS "cgroup_pattern"

Watch *enrol_process(Daemon *daemon, pid_t pid, GError **error);
Watch *enrol_cgroup(Daemon *daemon, const char *path, GError **error);

/* For a caller that nothing watches yet: the harness behind it. */
Watch *enrol_caller(Daemon *daemon, const struct ucred *peer, GError **error);

/* Each cgroup that matches, now or later. The pattern is kept in the store. */
bool enrol_by_pattern(Daemon *daemon, const char *pattern, bool wanted, GError **error);

/* Looks for cgroups that match the patterns, and arranges to be called when there may be more. */
void enrol_new_cgroups(Daemon *daemon);
