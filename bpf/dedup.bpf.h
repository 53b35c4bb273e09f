/*
 * Folding repeats. An event's first time is a record. Its second is a RECORD_FOLDING record that
 * the sensor holds back; later ones only raise a count, sent when the process image or the
 * epoch ends.
 */
#pragma once

#include "ring.bpf.h"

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
const volatile __u64 fold_seed;

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

static __always_inline __u64 fingerprint(const struct mark *mark, __u8 kind, __u64 subject)
{
    __u64 context = (__u64)tree_of(mark)->epoch << 8 | kind;
    return mix(mix(mix(fold_seed, mark->image), context), subject) | 1;
}

/*
 * A fingerprint whose slot follows the inode's number. Files that are opened in a row mostly have
 * numbers that lie close, so their slots share cache lines.
 */
static __always_inline __u64 fingerprint_near(const struct mark *mark, __u8 kind, __u64 subject,
                                              __u64 use, __u64 inode)
{
    const __u64 slot_bits = (__u64)(SEEN_SLOTS - 1) << SLOT_SHIFT;
    __u64 base = fingerprint(mark, kind, use);
    return ((mix(base, subject) | 1) & ~slot_bits) | ((base + (inode << SLOT_SHIFT)) & slot_bits);
}

static __always_inline __u64 *seen_slot(__u64 print)
{
    return &seen[(print >> SLOT_SHIFT) & (SEEN_SLOTS - 1)];
}

/* Counts the event if it is already being folded. */
static __always_inline bool fold_absorb(__u64 print, __u64 bytes)
{
    struct repeat *repeat = *seen_slot(print) == print ? bpf_map_lookup_elem(&repeats, &print) : 0;
    if (!repeat)
        return false;
    __sync_fetch_and_add(&repeat->count, 1);
    __sync_fetch_and_add(&repeat->bytes, bytes);
    return true;
}

struct flush {
    struct mark *mark;
    __u64 print;
};

static long flush_one_repeat(__u32 index, struct flush *flush)
{
    __u64 print = flush->print;
    struct repeat *repeat = bpf_map_lookup_elem(&repeats, &print);
    if (!repeat)
        return 1;
    struct record record;
    record_init(&record, flush->mark, RECORD_REPEATS);
    record.fold = print;
    record.count = repeat->count;
    record.bytes = repeat->bytes;
    if (!ring_put(&record, sizeof record, IMPORTANT))
        count_lost(flush->mark, record.count);
    flush->print = repeat->next;
    bpf_map_delete_elem(&repeats, &print);
    return 0;
}

__noinline int fold_flush(struct mark *mark)
{
    if (!mark || !mark->repeats)
        return 0;
    struct flush flush = {mark, __sync_lock_test_and_set(&mark->repeats, 0)};
    bpf_loop(REPEATS_MAX, flush_one_repeat, &flush, 0);
    return 0;
}

/* A process that lives long would otherwise fill the table with counts that are complete. */
static __always_inline void fold_flush_old(struct mark *mark)
{
    if (mark->epoch != tree_of(mark)->epoch) {
        mark->epoch = tree_of(mark)->epoch;
        fold_flush(mark);
    }
}

/* Sends an event that may repeat. When the table is full, repeats go out one by one. */
static __always_inline void fold_send(struct draft *draft, struct mark *mark, __u64 print,
                                      enum urgency urgency)
{
    struct repeat fresh = {.count = 1, .bytes = draft->record.bytes};
    struct repeat *repeat = NULL;
    if (*seen_slot(print) == print && !bpf_map_update_elem(&repeats, &print, &fresh, BPF_NOEXIST))
        repeat = bpf_map_lookup_elem(&repeats, &print);
    if (!repeat) {
        if (draft_send(draft, mark, urgency))
            *seen_slot(print) = print;
        return;
    }
    repeat->next = __sync_lock_test_and_set(&mark->repeats, print);
    draft->record.fold = print;
    draft->record.flags |= RECORD_FOLDING;
    /* If this one is dropped, the sensor finds a count with no record and adds it to the losses. */
    ring_put(&draft->record, sizeof draft->record + (draft->used & TEXT_MASK), urgency);
    draft_release(draft);
}

/* Sends a record that has no text. `subject` tells apart those that its fields don't. */
__noinline int fold_note(struct mark *mark, const struct record *record, __u64 subject)
{
    if (!mark || !record)
        return 0;
    __u64 fields = (__u64)record->number << 32 | record->flags << 8 | record->outcome;
    __u64 print =
        fingerprint(mark, record->kind,
                    mix(mix(subject, fields), record->kind == RECORD_SIGNAL ? record->bytes : 0));
    if (fold_absorb(print, record->kind == RECORD_SEND ? record->bytes : 0))
        return 0;
    struct draft *draft = draft_begin(mark, record->kind);
    if (draft) {
        draft->record = *record;
        fold_send(draft, mark, print, IMPORTANT);
    }
    return 0;
}
