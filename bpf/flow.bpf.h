/*
 * Reporting the reads and writes that could carry a secret, and no others.
 *
 * Writing copies the process's taint to the pipe, socket, terminal or file, and reading copies it
 * on. Each step that changes a taint is one record, in causal order, and from these the correlator
 * works out where a real secret went.
 */
#pragma once

#include "channels.bpf.h"
#include "guard.bpf.h"
#include "holders.bpf.h"

static __always_inline __u64 file_id_hash(const struct record_file_id *id)
{
    return mix(mix(fingerprint_seed, id->inode), (__u64)id->device << 32 | id->generation);
}

static __always_inline __u64 flow_fingerprint(const struct task_state *task_state, __u8 kind,
                                              const struct record_file_id *id, __u64 taint)
{
    return fingerprint_of(task_state, kind, mix(file_id_hash(id), taint));
}

/*
 * Whether what the process writes to the regular file gets its taint. A push is judged by what it
 * sends, so git passes a project's secret on only in its output. Else one `git status` would taint
 * the index, and with it every later git.
 */
static __always_inline bool flow_taints_file(const struct task_state *task_state, struct file *file)
{
    if (!task_state->taint || task_state->exempt)
        return false;
    return !task_state->is_git || (task_state->taint & TAINT_OF_KEY) || file == current_file(1);
}

/* For a file that a tainted process has opened for writing, once that open is recorded. */
static __always_inline void flow_open_for_writing(struct task_state *task_state, __u64 file,
                                                  const struct record_file_id *id)
{
    /* Writing with the same taint will add nothing. */
    __u64 fingerprint = flow_fingerprint(task_state, RECORD_WRITE, id, task_state->taint);
    *seen_slot(fingerprint) = fingerprint;
    if (taint_object(task_state, id) && is_open_twice(LOAD(((struct file *)file)->f_inode)))
        holders_take_taint(task_state, file);
}

/*
 * Taints a process on its first read of an object with this taint.
 *
 * The correlator may find a new secret in the object even if the process has all those bits
 * already. The process then gets a fresh taint, so that its next writes are reported again. That is
 * needless if it wrote the object itself, or if a pipe only echoes its own taint back.
 */
static __always_inline void flow_take_taint(struct task_state *task_state,
                                            const struct record_file_id *id, __u64 taint,
                                            bool is_regular)
{
    __u64 own = task_state->taint;
    task_state->taint = taint_union(own, taint);
    if (task_state->taint != own || (!is_regular && taint >> 32 == own >> 32))
        return;
    __u64 written = flow_fingerprint(task_state, RECORD_WRITE, id, taint);
    if (*seen_slot(written) != written)
        taint_process(task_state, 0);
}

static __always_inline void flow_note_channel(struct task_state *task_state, struct file *file,
                                              const struct channel *channel, bool writing)
{
    const struct record_file_id *id = &channel->id;
    struct inode *inode = channel->inode;
    __u64 taint = writing ? task_state->taint : taint_of(task_state, id);
    if (!taint)
        return;
    __u8 kind = writing ? RECORD_WRITE : RECORD_READ;
    __u64 fingerprint = flow_fingerprint(task_state, kind, id, taint);
    if (*seen_slot(fingerprint) == fingerprint)
        return;

    bool is_regular = (LOAD(inode->i_mode) & S_IFMT) == S_IFREG;
    if (writing && is_regular && !flow_taints_file(task_state, file))
        return;
    struct event_buffer *buffer = buffer_begin(task_state, kind);
    if (buffer) {
        buffer->record.flags = step_flags(taint) ^ (writing ? RECORD_STEP | RECORD_TAINTED : 0);
        buffer->record.open.key_written = writing ? 0 : key_written_at(id, taint);
        describe_inode(&buffer->record.file, inode);
        buffer->record.file.id = *id;
        if (is_regular)
            buffer_add_path(buffer, 0, &file->f_path);
        if (buffer_send(buffer, task_state, is_regular ? IMPORTANT : VITAL))
            *seen_slot(fingerprint) = fingerprint;
    }
    if (!writing) {
        count_step(task_state, taint);
        flow_take_taint(task_state, id, taint, is_regular);
        return;
    }

    /*
     * Pass the new taint to the processes that have the file open for reading. There may be some if
     * it was opened twice, or if the writer's own `struct file`, which others may share, is
     * readable.
     */
    if (taint_object(task_state, id) && is_regular &&
        (is_open_twice(inode) || (LOAD(file->f_mode) & FMODE_READ)))
        holders_take_taint(task_state, (__u64)file);
}

/*
 * Notes a read or a write on one route of channels.bpf.h. Returns `file` if the data may also go by
 * a mailbox, else 0. Returning it saves the caller a stack slot, and on 6.1 the stack is nearly
 * full.
 */
__noinline __u64 flow_note_route(struct task_state *task_state, __u64 file, __u32 writing,
                                 __u32 route)
{
    if (!task_state || !file)
        return 0;
    struct channel channel = {};
    channel_find(&channel, task_state->tree, file, writing, route);
    if (channel.inode)
        flow_note_channel(task_state, (void *)file, &channel, writing);
    return channel.has_mailbox ? file : 0;
}

/* With a loop over the routes, the verifier would go through the function above twice. */
static __always_inline void flow_note(struct task_state *task_state, __u64 file, bool writing)
{
    file = flow_note_route(task_state, file, writing, BY_INODE);
    if (file)
        flow_note_route(task_state, file, writing, BY_MAILBOX);
}

/* Call this before a write, and flow_read after a read, so that the records come in that order. */
static __always_inline void flow_write(struct task_state *task_state, __u64 file)
{
    if (task_state->taint && !task_state->exempt)
        flow_note(task_state, file, true);
}

static __always_inline void flow_read(struct task_state *task_state, __u64 file)
{
    if (!tree_of(task_state)->tainted || task_state->exempt)
        return;
    __u64 before = task_state->taint;
    flow_note(task_state, file, false);
    if (task_state->taint != before)
        guard_new_taint(task_state);
}

static __always_inline void flow_copy(struct task_state *task_state, __u64 from, __u64 to)
{
    flow_read(task_state, from);
    flow_write(task_state, to);
    guard_write(task_state, to);
    guard_splice(task_state, from, to);
}
