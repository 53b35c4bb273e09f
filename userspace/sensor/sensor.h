/* Loads the kernel programs, tells them what to watch, and turns their records into events. */
#pragma once

#include <sys/types.h>

#include "correlator/events/kernel_event.h"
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
    const char *folder; /* in which to pin it, so that it outlives this process; or NULL */
    bool contain;
} SensorSetup;

extern const char *const sensor_backends[];

typedef struct Sensor Sensor;

Sensor *sensor_new(const SensorSetup *setup, GError **error);
void sensor_free(Sensor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sensor, sensor_free)

const char *sensor_backend(const Sensor *self);

/*
 * A pinned sensor follows system calls, which costs every process of the host, only while it is
 * awake. Wake it before watching anything. Two dozes, a second apart, put it back to sleep.
 */
bool sensor_wake(Sensor *self, GError **error);
bool sensor_is_awake(const Sensor *self);
void sensor_detach_when_idle(Sensor *self);

/* Becomes readable when the ring starts to fill. Less than that must be fetched on a timer. */
int sensor_fd(const Sensor *self);

/* A run takes over the tree's number. */
void sensor_begin_tree(Sensor *self, guint tree);

/*
 * Delivers all that was in the ring when it was called, except that after 10 ms the plain reads of
 * a tree that has overrun the ring are counted as lost. False if a record was not ready in time.
 */
bool sensor_drain(Sensor *self);

/*
 * Has the kernel follow a file that holds a secret, however many others are tainted after it. False
 * if it was not following the file until now.
 */
bool sensor_keep_taint(Sensor *self, FileId file);

/* Undoes that for all files, when nothing is watched. */
void sensor_forget_taints(Sensor *self);

/* Teaches the kernel the paths of a policy's secrets, beside those that it knows. */
bool sensor_learn_policy(Sensor *self, const Policy *policy, GError **error);

/* Has the kernel take a file for a secret under any name. `seals` is its kind's bit, or 0. */
void sensor_learn_file(Sensor *self, FileId file, guint32 seals);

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

/* Marks a running process. False if it has ended or has a mark. Only a pinned sensor can. */
bool sensor_adopt(Sensor *self, pid_t pid, guint tree);

/* The same number for as long as the programs stay in the kernel. */
gint64 sensor_instance(const Sensor *self);

/* What a successor needs to make sense of the records to come. */
Json *sensor_save(const Sensor *self);
void sensor_restore(Sensor *self, Json *saved);

/* pins.c: the programs go when this process does. */
void sensor_unpin(Sensor *self);

/* seal.c: for a sensor that contains. See bpf/contain.bpf.h. */
guint32 sensor_secret_bit(const Policy *policy, const Secret *secret);

/* With no `rights` it is an interpreter, which has those of its script. */
void sensor_learn_reader(Sensor *self, FileId file, const char *path, guint32 rights);
bool sensor_contain(Sensor *self, const char *cgroup, Micros since, GError **error);
void sensor_spare_harness(Sensor *self, pid_t pid);
void sensor_allow_destination(Sensor *self, const char *address);
void sensor_seal(Sensor *self);
bool sensor_is_sealed(const Sensor *self);
