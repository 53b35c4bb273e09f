/*
 * Taints: which processes, files and pipes may hold part of a secret.
 *
 * A taint is 64 bits, and each open of a possible secret adds to it. The opens are numbered. The
 * low half has a bit for each, by its number modulo 31, and TAINT_OF_KEY. The high half is the
 * number of the latest, so that a new secret changes even a taint whose low bits are all set.
 */
#pragma once

#include "task_state.bpf.h"

/* The secret may be one of the user's own keys, and not just a project's. */
#define TAINT_OF_KEY (1U << 31)

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, TAINTED_OBJECTS_MAX);
    __type(key, struct record_file_id);
    __type(value, struct object_taint);
} taints SEC(".maps");

__u64 taints_made;

/*
 * How many entries `taints` has ever got. From this the sensor knows when it may have dropped one.
 */
__u64 objects_tainted;

/* A bit for each file that was ever in `taints` or pinned. A clear bit saves the look-up. */
__u32 ever_tainted[TAINT_BITS / 32];

/*
 * The sensor sets a bit for each file with a real secret, which stays tainted if `taints` drops it.
 */
__u32 pinned_taints[TAINT_BITS / 32];

static __always_inline bool has_bit(const __u32 *bitmap, __u32 bit)
{
    return bitmap[bit / 32] >> bit % 32 & 1;
}

static __always_inline __u64 taint_union(__u64 one, __u64 other)
{
    return (one > other ? one : other) | (__u32)(one | other);
}

/* The flags for the record of a step by which a process gets that taint. */
static __always_inline __u32 step_flags(__u64 taint)
{
    return RECORD_STEP | (taint & TAINT_OF_KEY ? RECORD_OF_KEY : 0);
}

/* Call after the step's record, so that no record has a count that is ahead of the stream. */
static __always_inline void count_step(struct task_state *task_state, __u64 taint)
{
    __sync_fetch_and_add(&task_state->steps, taint & TAINT_OF_KEY ? STEP_OF_KEY : STEP_OF_PROJECT);
}

/* `kind` is TAINT_OF_KEY or 0. */
static __always_inline void taint_process(struct task_state *task_state, __u32 kind)
{
    __u64 number = __sync_fetch_and_add(&taints_made, 1);
    task_state->taint = taint_union(task_state->taint, number << 32 | 1U << number % 31 | kind);
    struct tree_state *tree = tree_of(task_state);
    tree->tainted = 1;
    if (tree->guard >= GUARD_STRICT)
        __sync_fetch_and_add(&tree->guard_epoch, 1);
}

static __always_inline __u64 taint_of(const struct task_state *task_state,
                                      const struct record_file_id *id)
{
    __u32 bit = taint_bit(id);
    if (!tree_of(task_state)->tainted || !has_bit(ever_tainted, bit))
        return 0;
    struct object_taint *known = bpf_map_lookup_elem(&taints, id);
    if (known)
        return known->taint;
    /* The table has dropped a pinned file's taint, so give it the latest. */
    return has_bit(pinned_taints, bit) ? taints_made << 32 | 1U << bit % 31 | TAINT_OF_KEY : 0;
}

static __always_inline __u64 key_written_at(const struct record_file_id *id, __u64 taint)
{
    struct object_taint *known = taint & TAINT_OF_KEY ? bpf_map_lookup_elem(&taints, id) : NULL;
    return known ? known->key_written : 0;
}

/* Adds the process's taint to a file's or a pipe's. Returns whether that changed it. */
static __always_inline bool taint_object(const struct task_state *task_state,
                                         const struct record_file_id *id)
{
    __u64 before = taint_of(task_state, id);
    struct object_taint after = {taint_union(before, task_state->taint),
                                 task_state->taint & TAINT_OF_KEY ? bpf_ktime_get_boot_ns()
                                                                  : key_written_at(id, before)};
    __u32 bit = taint_bit(id);
    __sync_fetch_and_or(&ever_tainted[bit / 32], 1U << bit % 32);
    __sync_fetch_and_add(&objects_tainted, 1);
    bpf_map_update_elem(&taints, id, &after, BPF_ANY);
    return after.taint != before;
}
