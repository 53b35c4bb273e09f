/*
 * Taints: which processes, files and pipes may hold something of a secret.
 *
 * Opening what may be a secret adds to the process's taint. A taint's low half has a bit for each
 * such open, and these are reused. Its high half is the number of the latest, so that a new secret
 * changes even a taint that has all the bits.
 */
#pragma once

#include "task_state.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, TAINTED_OBJECTS_MAX);
    __type(key, struct record_file_id);
    __type(value, __u64);
} taints SEC(".maps");

__u64 taints_made;

/* How many have ever been put into that table, by which the sensor knows that none was dropped. */
__u64 objects_tainted;

/* Set for whatever was put into that table or pinned. It spares most look-ups. */
__u32 ever_tainted[TAINT_BITS / 32];

/* Set by the sensor for what holds a real secret, which stays tainted if the table drops it. */
__u32 pinned_taints[TAINT_BITS / 32];

static __always_inline bool has_bit(const __u32 *bitmap, __u32 bit)
{
    return bitmap[bit / 32] >> bit % 32 & 1;
}

static __always_inline __u64 taint_union(__u64 one, __u64 other)
{
    return (one > other ? one : other) | (__u32)(one | other);
}

static __always_inline void taint_process(struct task_state *task_state)
{
    __u64 number = __sync_fetch_and_add(&taints_made, 1);
    task_state->taint = taint_union(task_state->taint, number << 32 | 1U << (number & 31));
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
    __u64 *taint = bpf_map_lookup_elem(&taints, id);
    if (taint)
        return *taint;
    /* Its own is lost, so it counts as the latest. */
    return has_bit(pinned_taints, bit) ? taints_made << 32 | 1U << (bit & 31) : 0;
}

/* Adds the process's taint to a file's or a pipe's. Returns whether that changed it. */
static __always_inline bool taint_object(const struct task_state *task_state,
                                         const struct record_file_id *id)
{
    __u64 before = taint_of(task_state, id);
    __u64 taint = taint_union(before, task_state->taint);
    __u32 bit = taint_bit(id);
    __sync_fetch_and_or(&ever_tainted[bit / 32], 1U << bit % 32);
    __sync_fetch_and_add(&objects_tainted, 1);
    bpf_map_update_elem(&taints, id, &taint, BPF_ANY);
    return taint != before;
}
