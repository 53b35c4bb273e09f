/* Loads the kernel programs and tells them what to watch. All of this needs privilege. */
#pragma once

#include <sys/types.h>

#include "correlator/events/kernel_event.h"
#include "correlator/policy/policy.h"

#define SENSOR_RING_KIB 16384

typedef struct {
    const char *backend; /* "lsm", "tracepoint", or NULL for the better one that works */
    guint ring_kib;      /* a power of two */
    const char *folder;  /* in which to pin it, so that it outlives this process; or NULL */
    bool contain;
    const char *const *harness_names; /* see RECORD_STRANGER; NULL-terminated, or NULL */
} SensorSetup;

extern const char *const sensor_backends[];

typedef struct Sensor Sensor;

Sensor *sensor_new(const SensorSetup *setup, const Policy *policy, GError **error);
void sensor_free(Sensor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sensor, sensor_free)

/* For a child process that must not reach the memory that is shared with the kernel. */
void sensor_unmap(Sensor *self);

const char *sensor_backend(const Sensor *self);

/*
 * A pinned sensor's busiest programs, which cost every process of the host, run only while it is
 * attached. Attach it before watching anything. Detaching takes two calls, a second apart.
 */
bool sensor_attach(Sensor *self, GError **error);
bool sensor_is_attached(const Sensor *self);
void sensor_detach_when_idle(Sensor *self);

/* The programs go when this process does. */
void sensor_unpin(Sensor *self);

/* Teaches the kernel the paths of a policy's secrets, beside those that it knows. */
bool sensor_learn_policy(Sensor *self, const Policy *policy, GError **error);

/* Has the kernel take a file for a secret under any name. `seals` is its kind's bit, or 0. */
bool sensor_learn_file(Sensor *self, FileId file, guint32 seals, GError **error);

/* Whether the kernel's own table says that the file is tainted. */
bool sensor_has_taint(const Sensor *self, FileId file);

/* From now on, whatever executes in the cgroup belongs to `tree`, with all its descendants. */
bool sensor_watch_cgroup(Sensor *self, guint64 cgroup, guint tree, GError **error);
void sensor_forget_cgroup(Sensor *self, guint64 cgroup);

/* How often the kernel has skipped a program because it was already running on that CPU. */
guint64 sensor_skipped(const Sensor *self);

/* Begins to watch a running process. False if it has ended or is watched already. */
bool sensor_adopt(Sensor *self, pid_t pid, guint tree);

/* The tree that the process is watched in, or -1. */
int sensor_tree_of(const Sensor *self, pid_t pid);

/* seal.c: for a sensor that contains. See bpf/contain.bpf.h. */
guint32 sensor_secret_bit(const Policy *policy, const Secret *secret);

/* Whether some kinds of secret share a bit, so that the reader of one may read another. */
bool sensor_secrets_share_bits(const Policy *policy);

/* With no `rights` it is an interpreter, which has those of its script. */
bool sensor_learn_reader(Sensor *self, FileId file, const char *path, guint32 rights,
                         GError **error);
bool sensor_contain(Sensor *self, const char *cgroup, Micros since, GError **error);
bool sensor_allow_destination(Sensor *self, const char *address, GError **error);
