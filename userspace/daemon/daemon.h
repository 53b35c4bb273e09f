/* Ties the sensor, the socket and the store together, in GLib's default main loop. */
#pragma once

#include "userspace/daemon/listener.h"
#include "userspace/sensor/sensor.h"
#include "userspace/store/recorder.h"

/* One watched tree of processes, and the run that records it. */
typedef struct {
    guint tree;
    guint64 cgroup; /* or 0 */
    Recorder *recorder;
    Micros offset; /* from the sensor's clock to the wall's, fixed when the run began */
    guint64 lost;  /* as last recorded */
    guint lines;   /* numbers those that come without an id */
    guint inputs;
    Micros sampled; /* when its long-running processes were last measured */
} Watch;

typedef struct {
    Store *store;
    Policy *policy;
    Lexicon *lexicon;
    Sensor *sensor;
    Listener *listener;
    GPtrArray *guarded;
    GPtrArray *watches;
    Watch **by_tree;
    guint ring_source, timer;
    guint64 skipped;
    bool store_failing;
} Daemon;

typedef struct {
    Store *store; /* must outlive the daemon */
    Policy *policy;
    const char *socket;
    const char *const *guarded; /* more paths that no agent may change; NULL-terminated */
    const char *backend;
    guint ring_kib;
} DaemonSetup;

Daemon *daemon_new(const DaemonSetup *setup, GError **error);
void daemon_free(Daemon *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Daemon, daemon_free)

/* `run` is the run's first line; its time and back end are set here. */
Watch *daemon_watch(Daemon *self, guint64 cgroup, Json *run, GError **error);
void daemon_unwatch(Daemon *self, Watch *watch);

/* Has the secrets in a home folder and a workspace known by inode. */
void daemon_survey_secrets(Daemon *self, const Watch *watch, const char *home, const char *cwd);

/* Takes in all that the kernel has seen until now. */
void daemon_drain(Daemon *self);

/* The watch that has that process, or NULL. */
Watch *daemon_watch_of(const Daemon *self, pid_t pid);

/* Writes what waits. A failure is also said, once, and recorded as a gap. */
bool daemon_commit(Daemon *self, GError **error);

Micros watch_now(const Watch *self);
