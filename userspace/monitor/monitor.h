/*
 * The monitor is the process that stays root. It loads the sensor, opens the socket, and starts the
 * worker, which does all else without privilege. From then on it only answers the worker's requests
 * (protocol.h), and starts a new worker if that one dies. It has one thread, and works in GLib's
 * default main context, which its owner iterates.
 */
#pragma once

#include "userspace/monitor/link.h"
#include "userspace/monitor/state.h"
#include "userspace/sensor/reader.h"

/* What a new worker is given. It is still root, and has no other descriptor open. */
typedef struct {
    MonitorLink monitor;
    guint32 monitor_pid;
    SensorReader *sensor;
    Policy *policy;
    const Account *account; /* to become */
    int listener, inotify;
    guint predecessors_died; /* in quick succession */
} WorkerStart;

typedef struct {
    SensorSetup sensor;
    Policy *policy;
    const char *socket;
    MonitorCallbacks callbacks;

    /* These take the `data` of the callbacks. */
    int (*run_worker)(void *data, const WorkerStart *start); /* returns how it exits */
    void (*worker_is_ready)(void *data);
    bool (*restore_store)(void *data, GError **error);

    int kept_open[2]; /* descriptors that the worker inherits, or -1 */
} MonitorSetup;

typedef struct Monitor Monitor;

/*
 * Returns once the worker is ready. If the worker fails, it logs the reason itself, and `error` is
 * not set.
 */
Monitor *monitor_new(const MonitorSetup *setup, GError **error);

/*
 * Serves the worker until `fd` can be read. Use it to wait for anything that depends on the worker,
 * which would block without its monitor.
 */
void monitor_serve_until_readable(int fd);

/* Stops the worker in good order, with CONTROL_STOP or CONTROL_UNLOAD. */
void monitor_stop(Monitor *self, Control how);

/*
 * If runs were left open, a pinned sensor stays in the kernel. A daemon's socket always stays on
 * the disk.
 */
void monitor_free(Monitor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Monitor, monitor_free)

bool monitor_set_policy(Monitor *self, Policy *policy, GError **error);

/*
 * Asks the worker for a sign of life, and returns whether it gave one since the last call. One that
 * has missed several is killed, and so replaced.
 */
bool monitor_ping(Monitor *self);

Sensor *monitor_sensor(const Monitor *self);

/* How many runs the worker took over from a predecessor. */
guint monitor_runs_carried_on(const Monitor *self);
