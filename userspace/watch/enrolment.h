/*
 * The ways in which a watch begins. Call them from a job. Each returns a reference to the watch.
 * Its run exists by the time of the watch's next job, or else watch_failure() says why not.
 */
#pragma once

#include <sys/socket.h>

#include "userspace/watch/watch_table.h"

Watch *enrol_process(WatchTable *table, WorkerContext *worker, pid_t pid, GError **error);
Watch *enrol_cgroup(WatchTable *table, const char *path, GError **error);

/* Watches the harness behind a caller that is not watched yet. */
Watch *enrol_caller(WatchTable *table, WorkerContext *worker, pid_t caller, GError **error);

/* For the empty cgroup in which the process `run` is about to start its command. */
Watch *enrol_new_run(WatchTable *table, const RunInfo *model, pid_t run, GError **error);

/* Watches each cgroup that matches, now or later. The pattern is kept in the store. */
bool enrol_by_pattern(WatchTable *table, WorkerContext *worker, const char *pattern, bool wanted,
                      GError **error);

/*
 * Looks for cgroups that match the patterns. The inotify descriptor tells when there may be more.
 */
void enrol_new_cgroups(WatchTable *table, WorkerContext *worker);

/* For a harness that the kernel has seen start outside any tree. */
void enrol_stranger(WatchTable *table, WorkerContext *worker, pid_t pid);

/* For the child of an unprivileged `run`, which has not executed anything yet. */
Watch *enrol_child(WatchTable *table, WorkerContext *worker, const struct ucred *parent,
                   pid_t child, const RunInfo *model, GError **error);
