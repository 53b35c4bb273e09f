/* One user's run while it is being recorded. Only the jobs of its watch touch it. */
#pragma once

#include "userspace/record/recorder.h"
#include "userspace/watch/worker_context.h"

typedef struct {
    WorkerContext *worker;
    Recorder *recorder;
    guint tree;
    Micros offset;  /* from boot_clock() to the wall's, fixed when the run began */
    pid_t starter;  /* while it gets its owner: the process whose files are the run's; else 0 */
    bool on_host;   /* and not in a container */
    Micros sampled; /* when its long-running processes were last measured */
    Micros slept, stepped; /* by how much the clocks had parted when last looked at */
    guint64 files_learnt;  /* by the kernel, when this run's secrets were */
    bool store_failing;

    guint lines, inputs;            /* number those that come without an id */
    GHashTable *open_calls, *twins; /* see calls.c */
    guint named_calls;
    GPtrArray *tool_descriptions; /* see implicit_inputs.c */
    GHashTable *memory;           /* the path of a memory file → its text when last seen */
    GHashTable *heard;            /* see surroundings.c */
    guint transcript_looks;
    GPtrArray *held;      /* see approval_queue.c */
    GHashTable *surveyed; /* see secret_survey.c */

    /* See kernel_intake.c. */
    struct {
        guint64 count;
        Micros time;
    } taints_before, taints_since;

    /* See guard.c. */
    guint64 exempted;          /* the serial of the harness that last was */
    GHashTable *refusals_told; /* a session's number → how many there had been when it was told */
    guint refusals_said;
} Run;

/* Whose run it is. */
typedef struct {
    guint32 uid;      /* or NO_OWNER */
    pid_t pid;        /* the process whose surroundings it has */
    const char *home; /* or NULL for that process's own */
} RunOwner;

/* One that has no recorder yet. */
Run *run_new(WorkerContext *worker, const RunInfo *info);
void run_free(Run *self);

RecorderSetup run_recorder_setup(const WorkerContext *worker, Policy *policy);

/* Takes a snapshot of the owner's surroundings, and stores the run's first line. */
Run *run_begin(WorkerContext *worker, RunInfo info, RunOwner owner, GError **error);

/* For a watched cgroup's run, when it turns out whose that is. */
void run_take_owner(Run *self, RunOwner owner);

/* Saves or loads what the other files of this folder keep in it. */
void run_archive(Run *self, Archive *archive);

Micros run_now(const Run *self);
const Context *run_context(const Run *self);
const Host *run_host(const Run *self);
const Session *run_session(const Run *self, const char *id);

void run_note_gap(const Run *self, GapKind kind, const char *detail);
void run_note_forgery(const Run *self, pid_t pid, const char *what);
void run_note_policy(const Run *self, const Policy *policy);

/* Writes what waits. A failure is also a gap. */
bool run_commit(Run *self, GError **error);

/* Has the monitor read something of the owner's files. A failure is a gap, and gives NULL. */
Json *run_probe(const Run *self, RequestKind kind, const char *path, const char *home);
Json *run_ask_as_owner(const Run *self, MonitorRequest request);

/* The harness, or what started it; 0 if no process is left. */
pid_t run_oldest_process(const Run *self);
