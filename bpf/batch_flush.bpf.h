/* Getting batches of plain reads into the ring: see batch.h. */
#pragma once

#include "batch.h"
#include "ring.bpf.h"

struct batch batches[BATCHES];

static __always_inline __u32 batch_index(const struct task_state *task_state)
{
    return task_state->image % BATCHES;
}

static __always_inline union batch_state batch_state_of(const struct batch *batch)
{
    return (union batch_state){.word = *(volatile __u64 *)&batch->state.word};
}

static __always_inline bool batch_change(struct batch *batch, union batch_state from,
                                         union batch_state to)
{
    return __sync_val_compare_and_swap(&batch->state.word, from.word, to.word) == from.word;
}

/*
 * Moves a batch to the ring. Space is reserved before the batch is emptied, so that a process which
 * finds it empty puts its own record later.
 */
__noinline int batch_flush(__u32 index)
{
    struct batch *batch = &batches[index % BATCHES];
    union batch_state state = batch_state_of(batch);
    __u64 size = sizeof batch->record + state.bytes;
    asm volatile("" : "+r"(size)); /* keeps the bound below on the register that is passed */
    if (!state.count || state.is_locked || size > sizeof batch->record + sizeof batch->reads)
        return 0;

    __u32 tree = batch->record.tree;
    __u64 waiting = ring_waiting();
    if (!ring_has_room(waiting, ROUTINE)) {
        if (batch_change(batch, state, batch_emptied(state)))
            __sync_fetch_and_add(&trees[tree % TREES_MAX].lost, state.count);
        return 0;
    }

    struct bpf_dynptr place;
    bool is_copied = !bpf_ringbuf_reserve_dynptr(&ring, size, 0, &place) &&
                     !bpf_dynptr_write(&place, 0, &batch->record, size, 0);
    bool is_ours = batch_change(batch, state, batch_emptied(state));
    if (is_ours && is_copied) {
        bpf_ringbuf_submit_dynptr(&place, ring_wakeup(waiting, size));
        return 0;
    }
    bpf_ringbuf_discard_dynptr(&place, ring_wakeup(waiting, size));
    if (is_ours)
        __sync_fetch_and_add(&trees[tree % TREES_MAX].lost, state.count);
    return 0;
}

__noinline int batch_flush_each(__u32 indices)
{
#pragma nounroll
    for (__u32 index = 0; index < BATCHES; index++)
        if (indices >> index & 1)
            batch_flush(index);
    return 0;
}

/*
 * Call before making any other record. The process's own batch is flushed even if it is not listed,
 * since another process may have taken the list and not yet got to it.
 */
static __always_inline void batch_flush_tree(const struct task_state *task_state)
{
    struct tree_state *tree = tree_of(task_state);
    __u32 own = batch_index(task_state);
    __u32 others = tree->batches & ~(1U << own);
    if (others)
        batch_flush_each(__sync_fetch_and_and(&tree->batches, ~others) & others);
    if (batches[own].state.count && batches[own].image == task_state->image)
        batch_flush(own);
}
