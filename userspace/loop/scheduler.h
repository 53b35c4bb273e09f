/*
 * Runs the worker's event loop and its jobs, so that no job can hold up another session.
 *
 * One thread at a time has the loop. It runs each job itself, which costs a quick one no hand-over.
 * If a job takes more than a millisecond, a thread that stood by takes the loop over, and the first
 * one finishes the job on the side. This is the leader/followers pattern.
 *
 * The jobs of one *strand* run one after the other, so what only they touch needs no lock. Among
 * strands, the user who has had the least time goes first. Any thread may call these functions.
 */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

typedef struct Scheduler Scheduler;
typedef struct Strand Strand;
typedef void JobFunc(void *data);

/* Pseudo-users for the daemon's own upkeep, and for jobs that mostly wait for something. */
#define JOB_OF_DAEMON ((uid_t)-2)
#define JOB_THAT_WAITS ((uid_t)-3)

typedef enum {
    JOB_URGENT,     /* somebody waits for it */
    JOB_BACKGROUND, /* the user's urgent jobs go first, for up to a second */
} JobPriority;

Scheduler *scheduler_new(GError **error);

/* The callbacks of its sources run in the loop, one at a time, and must never wait. */
GMainContext *scheduler_context(const Scheduler *self);

/* A source in the loop that fires at the time which g_source_set_ready_time() gives it. */
GSource *scheduler_new_timer(Scheduler *self, GSourceFunc callback, void *data);

_Noreturn void scheduler_run(Scheduler *self);

/* Has `call` run in the loop. */
void scheduler_post(Scheduler *self, JobFunc *call, void *data);

/* A job that belongs to no strand. */
void scheduler_submit(Scheduler *self, uid_t user, JobFunc *job, void *data);

Strand *strand_new(Scheduler *scheduler, uid_t user);
void strand_submit(Strand *self, JobPriority priority, JobFunc *job, void *data);

/* It is freed once its jobs are done. */
void strand_release(Strand *self);
