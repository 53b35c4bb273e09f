#include "userspace/sensor/reader.h"

#include "userspace/hook/protocol.h"
#include "userspace/probe/procfs.h"
#include "userspace/sensor/batches.h"
#include "userspace/sensor/sensor_private.h"

struct SensorReader {
    struct sensor_bpf__bss *shared;
    const char *backend;
    int fd;
    Ring *ring;
    _Atomic Micros lapsed_until; /* by boot_clock() */
};

SensorReader *sensor_reader_new(const Sensor *sensor, GError **error)
{
    int fd = bpf_map__fd(sensor->bpf->maps.ring);
    Ring *ring = ring_map(fd, sensor->ring_bytes, error);
    if (!ring)
        return NULL;

    SensorReader *self = g_new(SensorReader, 1);
    *self = (SensorReader){sensor->bpf->bss, sensor->backend, fd, ring};
    sensor_reader_promise_answers(self);
    return self;
}

int sensor_reader_fd(const SensorReader *self)
{
    return self->fd;
}

bool sensor_reader_drain(SensorReader *self, RecordFunc *take, void *data)
{
    return batches_drain(self->shared->batches, self->ring, take, data);
}

const char *sensor_reader_backend(const SensorReader *self)
{
    return self->backend;
}

gint64 sensor_reader_instance(const SensorReader *self)
{
    return (gint64)self->shared->instance;
}

const guint8 *sensor_reader_seed(const SensorReader *self)
{
    return self->shared->redaction_seed;
}

void sensor_reader_begin_epoch(SensorReader *self, guint tree)
{
    __atomic_add_fetch(&self->shared->trees[tree].epoch, 1, __ATOMIC_RELEASE);
}

guint64 sensor_reader_lost(const SensorReader *self, guint tree)
{
    return __atomic_load_n(&self->shared->trees[tree].lost, __ATOMIC_RELAXED);
}

guint64 sensor_reader_files_learnt(const SensorReader *self)
{
    return __atomic_load_n(&self->shared->secret_files_learnt, __ATOMIC_RELAXED);
}

/* The table drops its oldest entries somewhat before it is full. */
bool sensor_reader_may_have_forgotten(const SensorReader *self, guint64 since)
{
    return sensor_reader_files_learnt(self) - since > SECRET_FILES_MAX * 3 / 4;
}

guint64 sensor_reader_objects_tainted(const SensorReader *self)
{
    return __atomic_load_n(&self->shared->objects_tainted, __ATOMIC_SEQ_CST);
}

bool sensor_reader_pin_taint(SensorReader *self, FileId file)
{
    guint32 bit = taint_bit(&(struct record_file_id){file.inode, file.device});
    guint32 mask = 1U << bit % 32;
    if (self->shared->pinned_taints[bit / 32] & mask)
        return false;
    __atomic_fetch_or(&self->shared->ever_tainted[bit / 32], mask, __ATOMIC_SEQ_CST);
    return !(__atomic_fetch_or(&self->shared->pinned_taints[bit / 32], mask, __ATOMIC_SEQ_CST) &
             mask);
}

void sensor_reader_unpin_taints(SensorReader *self)
{
    memset(self->shared->pinned_taints, 0, sizeof self->shared->pinned_taints);
    memset(self->shared->ever_tainted, 0, sizeof self->shared->ever_tainted);
}

enum guard_mode sensor_reader_guard_mode(const SensorReader *self, guint tree)
{
    return self->shared->trees[tree].guard;
}

void sensor_reader_promise_answers(SensorReader *self)
{
    guint64 now = (guint64)g_get_monotonic_time() * 1000;
    guint64 until = now + (guint64)RESTART_SECONDS * SECOND * 1000;
    if (__atomic_exchange_n(&self->shared->answers_until, until, __ATOMIC_SEQ_CST) < now)
        self->lapsed_until = boot_clock();
}

bool sensor_reader_has_lapsed_since(const SensorReader *self, Micros time)
{
    return time <= self->lapsed_until;
}

void sensor_reader_hold_commands(SensorReader *self, guint tree, bool holds)
{
    sensor_reader_promise_answers(self);
    __atomic_store_n(&self->shared->trees[tree].holds_commands, holds, __ATOMIC_SEQ_CST);
}

void sensor_reader_explain_connections(SensorReader *self, guint tree, guint32 connections)
{
    __atomic_store_n(&self->shared->trees[tree].connections_explained, connections,
                     __ATOMIC_RELAXED);
}

struct tree_protection *sensor_reader_protection(SensorReader *self, guint tree)
{
    return &self->shared->trees[tree].protection;
}

void sensor_reader_forget_commands(SensorReader *self, guint tree)
{
    sensor_reader_hold_commands(self, tree, false);
    sensor_reader_explain_connections(self, tree, self->shared->trees[tree].connections);
}

void sensor_reader_renew_guard(SensorReader *self, guint tree)
{
    struct tree_state *state = &self->shared->trees[tree];
    __u32 epoch = __atomic_add_fetch(&state->guard_epoch, 1, __ATOMIC_SEQ_CST);
    if (state->calm_epoch == epoch - 1)
        state->calm_epoch = epoch;
    __atomic_add_fetch(&state->closed_epoch, 1, __ATOMIC_SEQ_CST);
}

void sensor_reader_set_guard(SensorReader *self, guint tree, enum guard_mode mode, Micros began)
{
    struct tree_state *state = &self->shared->trees[tree];
    state->strict_since = began * 1000;
    if (__atomic_exchange_n(&state->guard, mode, __ATOMIC_SEQ_CST) != mode)
        sensor_reader_renew_guard(self, tree);
}
