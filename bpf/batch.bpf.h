/* Adding plain reads to a batch: see batch.h. */
#pragma once

#include "dedup.bpf.h"
#include "path.bpf.h"

#define BATCH_READS_MAX 255

static __always_inline bool batch_is_current(const struct batch *batch, union batch_state state,
                                             const struct task_state *task_state)
{
    return state.count && state.count < BATCH_READS_MAX && state.bytes < BATCH_BYTES &&
           batch->image == task_state->image && batch->tick == bpf_jiffies64() &&
           batch->epoch == tree_of(task_state)->epoch;
}

static __always_inline bool batch_lock(struct batch *batch, union batch_state state)
{
    union batch_state locked = state;
    locked.is_locked = true;
    return !state.is_locked && batch_change(batch, state, locked);
}

static __always_inline void batch_unlock(struct batch *batch, union batch_state state)
{
    __sync_lock_test_and_set(&batch->state.word, state.word);
}

static __always_inline struct plain_read *batch_end(struct batch *batch, union batch_state state)
{
    return (void *)&batch->reads[state.bytes & (BATCH_BYTES - 1)];
}

/*
 * Commits the read at the batch's end, unlocks the batch, and marks it as holding reads of its
 * tree.
 */
static __always_inline void batch_commit(struct batch *batch, union batch_state state,
                                         const struct task_state *task_state, __u32 text_bytes)
{
    batch_end(batch, state)->text_bytes = text_bytes;
    state.bytes += plain_read_bytes(text_bytes);
    state.count++;
    batch_unlock(batch, state);

    struct tree_state *tree = tree_of(task_state);
    __u32 bit = 1U << batch_index(task_state);
    if (!(tree->batches & bit))
        __sync_fetch_and_or(&tree->batches, bit);
}

/* The sensor can read batches, and must not learn the kernel's addresses from them. */
static __always_inline __u64 folder_fingerprint(const struct file *file, struct dentry *dentry)
{
    return mix(fingerprint_seed * (__u64)LOAD(dentry->d_parent), (__u64)LOAD(file->f_path.mnt));
}

/*
 * The fast path, for a file in the same folder as the last read, where no hint matched. Returns
 * false if it is not such a file, or if its own name may match a hint.
 */
static __always_inline bool batch_add_neighbour(const struct task_state *task_state,
                                                const struct record_file *file,
                                                struct dentry *dentry, __u64 folder)
{
    struct batch *batch = &batches[batch_index(task_state)];
    union batch_state state = batch_state_of(batch);
    if (batch->folder != folder || !batch_is_current(batch, state, task_state) ||
        !batch_lock(batch, state))
        return false;

    struct plain_read *read = batch_end(batch, state);
    char *name = (char *)(read + 1);
    __u64 size = load_name(name, dentry);
    asm volatile("" : "+r"(size)); /* keeps the bound below on the register that is used */
    if (size == 0 || size > NAME_BYTES_MAX) {
        batch_unlock(batch, state);
        return false;
    }

    /*
     * A hint is matched against the first bytes of the walked path, which is leaf first. A short
     * name does not fill those, so the start of the folder's path is put behind it.
     */
    name[size - 1] = '/';
    *word_at(name + size) = batch->folder_start;
    if (hint_may_match(HINT_LEAF_FIRST, *word_at(name)) ||
        (hint_endings && hint_may_match(HINT_ENDING, ending_before(name + size - 1)))) {
        batch_unlock(batch, state);
        return false;
    }
    read->file = *file;
    read->is_whole_path = false;
    batch_commit(batch, state, task_state, size);
    return true;
}

/*
 * The slow path, for a RECORD_OPEN whose path has been walked. Returns false if it can't be
 * batched.
 */
__noinline int batch_add_path(struct task_state *task_state, struct event_buffer *buffer,
                              __u64 folder)
{
    if (!task_state || !buffer)
        return false;
    __u64 size = buffer->used;
    asm volatile("" : "+r"(size));
    if (size > BATCH_PATH_BYTES_MAX || (buffer->record.flags & RECORD_CUT))
        return false;

    struct batch *batch = &batches[batch_index(task_state)];
    if (!batch_is_current(batch, batch_state_of(batch), task_state))
        batch_flush(batch_index(task_state));
    union batch_state state = batch_state_of(batch);
    if ((state.count && !batch_is_current(batch, state, task_state)) || !batch_lock(batch, state))
        return false;

    if (state.count == 0) {
        batch->image = task_state->image;
        batch->tick = bpf_jiffies64();
        batch->epoch = tree_of(task_state)->epoch;
        record_stamp(&batch->record, task_state, RECORD_PLAIN_READS);
    }
    batch->folder = buffer->walk.leaf_is_mount ? 0 : folder;
    batch->folder_start = *word_at(&buffer->text[buffer->walk.leaf_end & TEXT_MASK]);

    struct plain_read *read = batch_end(batch, state);
    read->file = buffer->record.open.file;
    read->is_whole_path = true;
    bpf_probe_read_kernel(read + 1, size, buffer->text);
    batch_commit(batch, state, task_state, size);
    return true;
}
