/* Building a record and getting it to user space, or counting it as lost. */
#pragma once

#include "task_state.bpf.h"

#define TEXT_MASK 8191
#define BUFFERS_PER_CPU 3

/* A record in the making. It is copied to the ring at its true length. */
struct event_buffer {
    __u64 busy;
    __u32 used;         /* bytes of text */
    __u32 maybe_secret; /* the values of the hints that matched */
    struct {
        struct dentry *dentry;
        struct dentry *mount_root;
        struct mount *mount;
        __u32 start;
        __u32 depth;
        __u32 finished;
    } walk; /* here and not on the stack, where the verifier would follow each value */
    struct record record;
    char text[TEXT_MASK + 1 + PATH_BYTES_MAX];
};

/* Several for each CPU, because the kernel may preempt a program that holds one. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, BUFFERS_PER_CPU);
    __type(key, __u32);
    __type(value, struct event_buffer);
} event_buffers SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

const volatile __u64 ring_bytes;

/* Routine records leave the last part of the ring free, so a flood can't push out the rest. */
enum urgency { ROUTINE, IMPORTANT };

static __always_inline __u8 outcome_of(long result)
{
    if (result == -EACCES || result == -EPERM)
        return RECORD_DENIED;
    return result < 0 ? RECORD_ATTEMPTED : RECORD_DONE;
}

static __always_inline void record_init(struct record *record, const struct task_state *task_state,
                                        __u8 kind)
{
    __builtin_memset(record, 0, sizeof *record);
    record->time = bpf_ktime_get_boot_ns();
    record->pid = task_state->pid;
    record->tree = task_state->tree;
    record->kind = kind;
}

/* The sensor drains on a timer, so it is woken only when the ring starts to fill. */
static __always_inline bool ring_put(void *data, __u64 size, enum urgency urgency)
{
    __u64 waiting = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
    if (urgency == ROUTINE && waiting > ring_bytes - ring_bytes / 4)
        return false;
    __u64 level = ring_bytes / 8;
    bool crosses = waiting <= level && waiting + size + BPF_RINGBUF_HDR_SZ > level;
    return !bpf_ringbuf_output(&ring, data, size, crosses ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline bool record_send(struct record *record, const struct task_state *task_state,
                                        enum urgency urgency)
{
    if (ring_put(record, sizeof *record, urgency))
        return true;
    count_lost(task_state, 1);
    return false;
}

static __always_inline struct event_buffer *buffer_acquire(__u32 slot)
{
    struct event_buffer *buffer = bpf_map_lookup_elem(&event_buffers, &slot);
    return buffer && !__sync_lock_test_and_set(&buffer->busy, 1) ? buffer : NULL;
}

static __always_inline struct event_buffer *buffer_begin(const struct task_state *task_state,
                                                         __u8 kind)
{
    struct event_buffer *buffer = buffer_acquire(0) ?: buffer_acquire(1) ?: buffer_acquire(2);
    if (!buffer) {
        count_lost(task_state, 1);
        return NULL;
    }
    buffer->used = 0;
    buffer->maybe_secret = 0;
    record_init(&buffer->record, task_state, kind);
    return buffer;
}

static __always_inline void buffer_release(struct event_buffer *buffer)
{
    asm volatile("" ::: "memory");
    buffer->busy = 0;
}

static __always_inline bool buffer_put(struct event_buffer *buffer, enum urgency urgency)
{
    return ring_put(&buffer->record, sizeof buffer->record + (buffer->used & TEXT_MASK), urgency);
}

static __always_inline bool buffer_send(struct event_buffer *buffer,
                                        const struct task_state *task_state, enum urgency urgency)
{
    bool sent = buffer_put(buffer, urgency);
    buffer_release(buffer);
    if (!sent)
        count_lost(task_state, 1);
    return sent;
}
