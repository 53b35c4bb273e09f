/* One user's run while it is being recorded. Only the jobs of its watch touch it. */
#pragma once

#include "userspace/probe/file_list.h"
#include "userspace/record/checkpoint.h"
#include "userspace/watch/worker_context.h"

typedef struct Run Run;

/*
 * A module that keeps state for each run, or acts at certain points of a run's life, defines one of
 * these. worker.c lists them all. Any member may be 0.
 */
struct RunPart {
    gsize size;                                /* of its state, which starts as zeros */
    void (*init)(void *state, const Run *run); /* the run has no recorder yet */
    void (*clear)(void *state);
    void (*archive)(void *state, Archive *archive); /* for what must survive a restart */

    void (*owner_found)(Run *run); /* the owner's files can be read from now on */
    void (*state_lost)(Run *run);  /* the run was restored, but there was no state to load */
    void (*review)(Run *run);      /* before the run's records are flushed */
    void (*tick)(Run *run);        /* five times a second, after `review` */
    void (*end)(Run *run);         /* the run ends, or is left to a successor */
};

/* The state that a part keeps for this run. */
void *run_state(const Run *self, const RunPart *part);

/* Each calls that member of every part. */
void run_review(Run *self);
void run_tick(Run *self);
void run_end(Run *self);

/*
 * Takes a snapshot of the owner's surroundings, stores the run's first line, and tells the parts.
 * `uid` may be NO_OWNER.
 */
Run *run_begin(WorkerContext *worker, RunInfo info, guint32 uid, GError **error);

/*
 * Carries on a stored run. `of_watch` loads what was saved with run_save_checkpoint(), and
 * `restored` is as in checkpoint_restore().
 */
Run *run_restore(WorkerContext *worker, gint64 id, OwnerState of_watch, Restored *restored,
                 GError **error);
void run_save_checkpoint(Run *self, OwnerState of_watch);
void run_free(Run *self);

/* Gives the run of a shared cgroup its owner, when a user first executes something there. */
void run_take_owner(Run *self, guint32 uid);

/*
 * The monitor reads a user's files only once it has seen a process of theirs in the cgroup, and the
 * first may end too soon for that. Call this for each later program that the owner executes.
 */
void run_retry_owner(Run *self, pid_t pid);

WorkerContext *run_worker(const Run *self);
Recorder *run_recorder(const Run *self);
guint run_tree(const Run *self);

/* What to add to boot_clock() to get the run's time. It is fixed when the run begins. */
Micros run_clock_offset(const Run *self);
Micros run_now(const Run *self);

const Context *run_context(const Run *self);
const Host *run_host(const Run *self);
const GPtrArray *run_sessions(const Run *self);

/*
 * The session that has the run's events until a harness reports. That harness then takes it over.
 */
const Session *run_first_session(const Run *self);
const Session *run_session(const Run *self, const char *id);

void run_note_gap(const Run *self, GapKind kind, const char *detail);
void run_note_forgery(const Run *self, pid_t pid, const char *what);
void run_note_policy(const Run *self, const Policy *policy);

/* Commits the store. A failure is also recorded as a gap. */
bool run_commit(Run *self, GError **error);

/* How a request to the monitor names the run's owner. */
OwnerName run_owner(const Run *self);

/*
 * Each sends a request about the owner's files, and returns the reply. A failure is recorded as a
 * gap, and gives NULL. So does a run without an owner, but that is no gap.
 */
Json *run_probe_json(const Run *self, const MonitorRequest *request);
FileList *run_probe_files(const Run *self, const MonitorRequest *request);
