/* Ties the sensor, the socket and the store together, in GLib's default main loop. */
#pragma once

#include "userspace/daemon/listener.h"
#include "userspace/record/recorder.h"
#include "userspace/sensor/sensor.h"

#define LATENCY_BUCKETS 6

typedef struct Desk Desk;

/* One watched tree of processes, and the run that records it. */
typedef struct {
    guint tree;
    char *cgroup_path; /* or NULL */
    guint64 cgroup;
    Recorder *recorder;
    Micros offset;       /* from the sensor's clock to the wall's, fixed when the run began */
    guint64 lost;        /* as last recorded */
    guint lines, inputs; /* number those that come without an id */
    Micros sampled;      /* when its long-running processes were last measured */
    GPtrArray *calls;    /* see calls.c */
    guint named_calls;
    GHashTable *memory; /* the path of a memory file → its text when last seen */
    bool memory_cut;
    Micros slept, stepped; /* by how much the clocks had parted when last looked at */
    GPtrArray *manuals;    /* lines that describe tools, and wait for the session that uses them */
} Watch;

typedef struct {
    Store *store;
    Policy *policy;
    Lexicon *lexicon;
    Sensor *sensor;
    Listener *listener;
    Desk *desk;
    bool lasting;       /* it is the system's daemon */
    GPtrArray *guarded; /* the store first */
    GPtrArray *watches;
    Watch **by_tree;
    guint last_tree;
    guint idle_ticks; /* of the timer, with nothing to watch */
    guint ring_source, timer, inotify_source;
    int inotify;
    guint64 skipped;
    bool store_failing;
    guint64 latencies[LATENCY_BUCKETS]; /* how many answers took up to 100 µs, 1 ms and so on */
    Micros latency_sum;
} Daemon;

typedef struct {
    Store *store; /* must outlive the daemon */
    Policy *policy;
    const char *socket;
    const char *const *guarded; /* more paths that no agent may change; NULL-terminated */
    const char *backend;
    guint ring_kib;
    bool lasting; /* enrols whoever calls, and leaves the sensor pinned for its successor */
    bool contain;
} DaemonSetup;

Daemon *daemon_new(const DaemonSetup *setup, GError **error);
void daemon_free(Daemon *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Daemon, daemon_free)

/* Ends every run, though its processes go on, so that nothing stays in the kernel. */
void daemon_abandon(Daemon *self);

/* Puts a new policy in force for every run. */
bool daemon_set_policy(Daemon *self, Policy *policy, GError **error);

/* `run` is the run's first line, to which the daemon adds what it knows. `cgroup` may be NULL. */
Watch *daemon_watch(Daemon *self, const char *cgroup, Json *run, GError **error);

/* Ends the watch and its run. */
void daemon_unwatch(Daemon *self, Watch *watch);

/* The halves of those two that touch neither kernel nor store. */
Watch *daemon_add(Daemon *self, Json *run, Recorder *recorder);
void daemon_drop(Daemon *self, Watch *watch);

/* Has the secrets in a home folder and a workspace known by inode. */
void daemon_survey_secrets(Daemon *self, const Watch *watch, const char *home, const char *cwd);

/* A SensorFunc. */
void daemon_deliver(void *self, guint tree, KernelEvent *event);

/* Takes in all that the kernel has seen until now. */
void daemon_drain(Daemon *self);

/* That, and what it has lost. */
void daemon_settle(Daemon *self);

/* The watch that has that process, or NULL. */
Watch *daemon_watch_of(const Daemon *self, pid_t pid);

/* Writes what waits. A failure is also said, once, and recorded as a gap. */
bool daemon_commit(Daemon *self, GError **error);

/* watch.c */
Micros watch_now(const Watch *self);
const Host *watch_host(const Watch *self);
void watch_note_policy(const Watch *self, const Policy *policy);
void watch_note_forgery(const Watch *self, pid_t pid, const char *what);

/* Records a suspend, or a step of the wall clock, as a gap. */
void watch_check_clocks(Watch *self);

/* Measures the processes that have run for long, now and then. */
void watch_sample_usage(Watch *self);

/* Whether nothing is left to watch. */
bool watch_is_over(const Watch *self);
