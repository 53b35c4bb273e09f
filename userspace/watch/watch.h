/*
 * One tree of processes that the kernel watches, with the runs that record it: one, except in a
 * shared cgroup. All work on it is done by its jobs, one at a time.
 */
#pragma once

#include "userspace/record/checkpoint.h"
#include "userspace/watch/run.h"

typedef struct Watch Watch;

/* `model` has what all of its runs share. `user` is whose time its jobs take. */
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

/* A job begins by taking in all that the kernel has seen until then. It runs even after the end. */
typedef void WatchJob(Watch *watch, void *data);
void watch_submit(Watch *self, JobPriority priority, WatchJob *job, void *data);

/* Has it store what is new and look for gaps, unless that is under way. */
void watch_tick(Watch *self);

/* The rest is for its jobs alone. */

/* Adds a new run. Until there is one, the kernel's records wait. */
Run *watch_begin_run(Watch *self, RunOwner owner, GError **error);

/* Adds a stored run. */
Run *watch_restore_run(Watch *self, gint64 id, Restored *restored, GError **error);

/* Ends a watch that could not begin. Those who call on it are told why. */
void watch_fail(Watch *self, const GError *failure);
const GError *watch_failure(const Watch *self);

const GPtrArray *watch_runs(const Watch *self);
void watch_catch_up(Watch *self);
void watch_note_requests(Watch *self);

/* For an event that no record stands behind. Its times are by boot_clock(). */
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
