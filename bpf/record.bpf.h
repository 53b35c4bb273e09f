/* Building a record and getting it to user space, or counting it as lost. */
#pragma once

#include "batch_flush.bpf.h"
#include "mark_search.bpf.h"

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
        __u32 end; /* past which the path is cut */
        __u32 depth;
        __u32 finished;
        __u32 leaf_end; /* in the text */
        /* The file is a mount point, so its dentry's parent is not its folder. */
        __u32 leaf_is_mount;
    } walk; /* here and not on the stack, where the verifier would follow each value */
    struct mark_search search;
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

static __always_inline __u8 outcome_of(long result)
{
    if (result == -EACCES || result == -EPERM)
        return RECORD_DENIED;
    return result < 0 ? RECORD_ATTEMPTED : RECORD_DONE;
}

static __always_inline void record_stamp(struct record *record, const struct task_state *task_state,
                                         __u8 kind)
{
    record->time = bpf_ktime_get_boot_ns();
    record->pid = task_state->pid;
    record->tree = task_state->tree;
    record->steps = task_state->steps;
    record->kind = kind;
}

static __always_inline void record_init(struct record *record, const struct task_state *task_state,
                                        __u8 kind)
{
    __builtin_memset(record, 0, sizeof *record);
    record_stamp(record, task_state, kind);
}

static __always_inline bool record_send(struct record *record, const struct task_state *task_state,
                                        enum urgency urgency)
{
    batch_flush_tree(task_state);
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

/* An empty buffer, or NULL, which counts as a lost event. Its record is still to be begun. */
static __always_inline struct event_buffer *buffer_take(const struct task_state *task_state)
{
    struct event_buffer *buffer = buffer_acquire(0) ?: buffer_acquire(1) ?: buffer_acquire(2);
    if (!buffer) {
        count_lost(task_state, 1);
        return NULL;
    }
    buffer->used = 0;
    buffer->maybe_secret = 0;
    __builtin_memset(&buffer->record, 0, sizeof buffer->record);
    return buffer;
}

/* Timestamps the record. Batched reads are flushed first, so that the stream stays in order. */
static __always_inline void buffer_stamp(struct event_buffer *buffer,
                                         const struct task_state *task_state, __u8 kind)
{
    batch_flush_tree(task_state);
    record_stamp(&buffer->record, task_state, kind);
}

static __always_inline struct event_buffer *buffer_begin(const struct task_state *task_state,
                                                         __u8 kind)
{
    struct event_buffer *buffer = buffer_take(task_state);
    if (buffer)
        buffer_stamp(buffer, task_state, kind);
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
