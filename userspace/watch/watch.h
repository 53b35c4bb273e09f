/*
 * One tree of processes that the kernel watches, with the runs that record it: one, except in a
 * shared cgroup. All work on it is done by its jobs, one at a time.
 */
#pragma once

#include "userspace/record/checkpoint.h"
#include "userspace/watch/run.h"

typedef struct Watch Watch;

/*
 * `model` holds what all of its runs have in common. `user` owns its first run, and its jobs count
 * against that user's share of the CPU. For a shared cgroup it is NO_OWNER.
 */
Watch *watch_new(WorkerContext *worker, const RunInfo *model, uid_t user);
Watch *watch_ref(Watch *self);
void watch_unref(Watch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_unref)

/* Any thread may call these. */
const RunInfo *watch_model(const Watch *self);
uid_t watch_user(const Watch *self);
bool watch_has_ended(const Watch *self);

/* Whether some call of it has ever waited for an operator. */
bool watch_has_requests(const Watch *self);

/* Before each job, the watch takes in the kernel's records so far. Jobs still run after its end. */
typedef void WatchJob(Watch *watch, void *data);
void watch_submit(Watch *self, JobPriority priority, WatchJob *job, void *data);

/* Queues a job that stores what is new and looks for gaps, unless one is queued already. */
void watch_tick(Watch *self);

/* The rest is for its jobs alone. */

/* Adds the first run. Until there is one, the kernel's records wait. */
Run *watch_begin_run(Watch *self, GError **error);

/* Adds a stored run. */
Run *watch_restore_run(Watch *self, gint64 id, Restored *restored, GError **error);

/* Ends a watch that could not begin. Later callers are given the reason. */
void watch_fail(Watch *self, const GError *failure);
const GError *watch_failure(const Watch *self);

const GPtrArray *watch_runs(const Watch *self);
void watch_catch_up(Watch *self);
void watch_note_requests(Watch *self);

/* For an event that did not come from the ring. Its times are by boot_clock(). */
void watch_take_event(Watch *self, KernelEvent *event);

typedef enum {
    WATCH_FINISH,
    WATCH_ABANDON, /* finish, although processes may be left */
    WATCH_SUSPEND, /* leave its runs open, with a checkpoint for a successor */
} WatchEnding;

/* Returns false if not all could be stored. */
bool watch_end(Watch *self, WatchEnding ending, GError **error);

/* Stores all that has happened so far, and ends the watch if its last process has gone. */
bool watch_flush(Watch *self, GError **error);
