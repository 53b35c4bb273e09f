/* All of the worker's watches, by the kernel's number for their tree. Any thread may call these. */
#pragma once

#include "userspace/watch/watch.h"

typedef struct WatchTable WatchTable;

WatchTable *watch_table_new(WorkerContext *worker);

typedef struct {
    RunInfo model; /* the table fills in its tree and its cgroup's id */
    uid_t user;
    TreeKind kind;
    pid_t founder;   /* see BeginTreeRequest */
    WatchJob *begin; /* its first job */
} WatchPlan;

/*
 * Has the kernel watch a new tree, and returns a reference to its watch. If one is there for the
 * same process already, that is returned, `existed` is set, and the job is not run.
 */
Watch *watch_table_add(WatchTable *self, const WatchPlan *plan, bool *existed, GError **error);

/* For a tree that the kernel is watching already. */
void watch_table_put(WatchTable *self, Watch *watch);

/* Each returns a reference, or NULL. */
Watch *watch_table_find_by_root(WatchTable *self, pid_t root);
Watch *watch_table_find(WatchTable *self, int tree);

/* References to those that have not ended. */
GPtrArray *watch_table_list(WatchTable *self);

/* Forgets those that have ended, and returns whether there were any. */
bool watch_table_sweep(WatchTable *self);

/* If nothing is watched, detaches the sensor's busiest programs. That takes two calls. */
void watch_table_detach_if_idle(WatchTable *self);

/* From now on no watch is added. */
void watch_table_close(WatchTable *self);

/* Runs `visit` as a job of each watch in turn, and then `done`. Takes over the array. */
void watches_visit(GPtrArray *watches, WatchJob *visit, JobFunc *done, void *data);
