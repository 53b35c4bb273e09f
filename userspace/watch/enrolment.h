/*
 * Beginning to watch. These are for jobs, and return a reference to the watch. Its run is not there
 * yet, but will be by the time of the watch's next job, or watch_failure() will say why not.
 */
#pragma once

#include <sys/socket.h>

#include "userspace/watch/watch_table.h"

Watch *enrol_process(WatchTable *table, WorkerContext *worker, pid_t pid, GError **error);
Watch *enrol_cgroup(WatchTable *table, const char *path, GError **error);

/* For a caller that nothing watches yet: the harness behind it. */
Watch *enrol_caller(WatchTable *table, WorkerContext *worker, pid_t caller, GError **error);

/* For the empty cgroup in which `sidelight run` is about to start a command. */
Watch *enrol_new_run(WatchTable *table, const RunInfo *model, RunOwner owner, GError **error);

/* Each cgroup that matches, now or later. The pattern is kept in the store. */
bool enrol_by_pattern(WatchTable *table, WorkerContext *worker, const char *pattern, bool wanted,
                      GError **error);

/* Looks for cgroups that match the patterns. The inotify descriptor tells when there may be more.
 */
void enrol_new_cgroups(WatchTable *table, WorkerContext *worker);

/* For a harness that the kernel has seen start outside any tree. */
void enrol_stranger(WatchTable *table, WorkerContext *worker, pid_t pid);

/* For the child of an unprivileged `run`, which has not executed anything yet. */
Watch *enrol_child(WatchTable *table, WorkerContext *worker, const struct ucred *parent,
                   pid_t child, const RunInfo *model, GError **error);
