/*
 * Folds repeats of an event. The first occurrence is a record. The second is a record marked
 * RECORD_REPEATED, which the sensor holds back. Later ones only raise a count, which is sent when
 * the process executes or exits, or when the epoch ends.
 */
#pragma once

#include "record.bpf.h"

#define SEEN_SLOTS 65536
#define SLOT_SHIFT 16
#define REPEATS_MAX 16384

/* Fingerprints of recent events. Two that share a slot only cost an extra record. */
__u64 seen[SEEN_SLOTS];

struct repeat {
    __u64 count;
    __u64 bytes;
    __u64 next;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, REPEATS_MAX);
    __type(key, __u64);
    __type(value, struct repeat);
} repeats SEC(".maps");

/* Random, so that a process can't craft an event that looks like an earlier one. */
const volatile __u64 fingerprint_seed;

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

static __always_inline __u64 fingerprint_of(const struct task_state *task_state, __u8 kind,
                                            __u64 subject)
{
    __u64 context = (__u64)tree_of(task_state)->epoch << 8 | kind;
    return mix(mix(mix(fingerprint_seed, task_state->image), context), subject) | 1;
}

/*
 * A fingerprint whose slot follows the inode's number. Files that are opened in a row mostly have
 * numbers that lie close, so their slots share cache lines.
 */
static __always_inline __u64 fingerprint_of_open(const struct task_state *task_state,
                                                 const struct record_file_id *id, __u64 subject,
                                                 __u32 access)
{
    const __u64 slot_bits = (__u64)(SEEN_SLOTS - 1) << SLOT_SHIFT;
    __u64 context = (__u64)id->device << 32 ^ (__u64)tree_of(task_state)->epoch << 8 ^ access;
    __u64 base = mix(mix(fingerprint_seed, task_state->image), context);
    __u64 whole = mix(base + subject, id->inode ^ (__u64)id->generation << 32) | 1;
    return (whole & ~slot_bits) | ((base + (id->inode << SLOT_SHIFT)) & slot_bits);
}

static __always_inline __u64 *seen_slot(__u64 fingerprint)
{
    return &seen[(fingerprint >> SLOT_SHIFT) & (SEEN_SLOTS - 1)];
}

/* Counts the event if it is already being deduplicated. */
static __always_inline bool dedup_count_repeat(__u64 fingerprint, __u64 bytes)
{
    struct repeat *repeat =
        *seen_slot(fingerprint) == fingerprint ? bpf_map_lookup_elem(&repeats, &fingerprint) : 0;
    if (!repeat)
        return false;
    __sync_fetch_and_add(&repeat->count, 1);
    __sync_fetch_and_add(&repeat->bytes, bytes);
    return true;
}

struct flush {
    struct task_state *task_state;
    __u64 fingerprint;
};

static long flush_one_repeat(__u32 index, struct flush *flush)
{
    __u64 fingerprint = flush->fingerprint;
    struct repeat *repeat = bpf_map_lookup_elem(&repeats, &fingerprint);
    if (!repeat)
        return 1;
    struct record record;
    record_init(&record, flush->task_state, RECORD_REPEATS);
    record.fingerprint = fingerprint;
    record.repeats = (struct record_repeats){repeat->count, repeat->bytes};
    if (!ring_put(&record, sizeof record, IMPORTANT))
        count_lost(flush->task_state, record.repeats.count);
    flush->fingerprint = repeat->next;
    bpf_map_delete_elem(&repeats, &fingerprint);
    return 0;
}

__noinline int dedup_flush(struct task_state *task_state)
{
    if (!task_state || !task_state->repeats)
        return 0;
    struct flush flush = {task_state, __sync_lock_test_and_set(&task_state->repeats, 0)};
    bpf_loop(REPEATS_MAX, flush_one_repeat, &flush, 0);
    return 0;
}

/* A process that lives long would otherwise fill the table with counts that are complete. */
static __always_inline void dedup_flush_old(struct task_state *task_state)
{
    if (task_state->epoch != tree_of(task_state)->epoch) {
        task_state->epoch = tree_of(task_state)->epoch;
        dedup_flush(task_state);
    }
}

static __always_inline __u64 bytes_sent_by(const struct record *record)
{
    return record->kind == RECORD_SEND ? record->traffic.sent : 0;
}

/* Sends an event that may repeat. When the table is full, repeats go out one by one. */
static __always_inline void dedup_send(struct event_buffer *buffer, struct task_state *task_state,
                                       __u64 fingerprint, enum urgency urgency)
{
    struct repeat fresh = {.count = 1, .bytes = bytes_sent_by(&buffer->record)};
    struct repeat *repeat = NULL;
    if (*seen_slot(fingerprint) == fingerprint &&
        !bpf_map_update_elem(&repeats, &fingerprint, &fresh, BPF_NOEXIST))
        repeat = bpf_map_lookup_elem(&repeats, &fingerprint);
    if (!repeat) {
        if (buffer_send(buffer, task_state, urgency))
            *seen_slot(fingerprint) = fingerprint;
        return;
    }
    repeat->next = __sync_lock_test_and_set(&task_state->repeats, fingerprint);
    buffer->record.fingerprint = fingerprint;
    buffer->record.flags |= RECORD_REPEATED;
    /* If this one is dropped, the sensor finds a count with no record and adds it to the losses. */
    buffer_put(buffer, urgency);
    buffer_release(buffer);
}

/* Sends a record that has no text. `subject` tells apart those that its fields don't. */
__noinline int dedup_note(struct task_state *task_state, const struct record *record, __u64 subject)
{
    if (!task_state || !record)
        return 0;
    __u64 fields = mix(mix(subject, record->first_bytes), record->flags << 8 | record->outcome);
    __u64 fingerprint = fingerprint_of(task_state, record->kind, fields);
    if (dedup_count_repeat(fingerprint, bytes_sent_by(record)))
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, record->kind);
    if (buffer) {
        buffer->record = *record;
        dedup_send(buffer, task_state, fingerprint, IMPORTANT);
    }
    return 0;
}
