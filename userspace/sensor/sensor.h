/* Loads the kernel programs, tells them what to watch, and turns their records into events. */
#pragma once

#include "correlator/kernel_event.h"
#include "correlator/policy/policy.h"

#define SENSOR_RING_KIB 16384

/* Times in `event` are by sensor_clock(). Its argv may be changed. */
typedef void SensorFunc(void *data, guint tree, KernelEvent *event);

typedef struct {
    const char *backend; /* "lsm", "tracepoint", or NULL for the better one that works */
    guint ring_kib;      /* a power of two */
    const Policy *policy;
    SensorFunc *deliver;
    void *data;
} SensorSetup;

typedef struct Sensor Sensor;

Sensor *sensor_new(const SensorSetup *setup, GError **error);
void sensor_free(Sensor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sensor, sensor_free)

const char *sensor_backend(const Sensor *self);

/* Becomes readable when the ring starts to fill. Less than that must be fetched on a timer. */
int sensor_fd(const Sensor *self);

/* Delivers all that was in the ring when it was called. False if a record was not ready in time. */
bool sensor_drain(Sensor *self);

/* Teaches the kernel the paths of a policy's secrets, beside those that it knows. */
bool sensor_learn_policy(Sensor *self, const Policy *policy, GError **error);

/* Has the kernel take a file for a secret under any name. */
void sensor_learn_file(Sensor *self, FileId file);

/* From now on, whatever executes in the cgroup belongs to `tree`, with all its descendants. */
bool sensor_watch_cgroup(Sensor *self, guint64 cgroup, guint tree, GError **error);
void sensor_forget_cgroup(Sensor *self, guint64 cgroup);

/* Keeps the tree's repeats from being folded across this moment. */
void sensor_begin_epoch(Sensor *self, guint tree);

/* How many of the tree's events have ever been lost. */
guint64 sensor_lost(const Sensor *self, guint tree);

/* How often the kernel has skipped a program because it was already running on that CPU. */
guint64 sensor_skipped(const Sensor *self);

/* The time since boot, suspends included. */
Micros sensor_clock(void);
