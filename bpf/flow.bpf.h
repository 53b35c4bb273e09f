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
 * For the first read of an object with this taint. The correlator may find a secret in it even if
 * the process has all of that taint already, and what the process writes must then be reported
 * afresh. That is not so for what it has written itself, or for the echo of it that comes back by a
 * pipe.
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
        taint_process(task_state);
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
    struct event_buffer *buffer = buffer_begin(task_state, kind);
    if (buffer) {
        buffer->record.flags = writing ? RECORD_TAINTED : 0;
        describe_inode(&buffer->record.file, inode);
        buffer->record.file.id = *id;
        if (is_regular)
            buffer_add_path(buffer, 0, &file->f_path);
        if (buffer_send(buffer, task_state, IMPORTANT))
            *seen_slot(fingerprint) = fingerprint;
    }
    if (!writing) {
        flow_take_taint(task_state, id, taint, is_regular);
        return;
    }

    /* If the writer can read through this `struct file`, so can those who share it. */
    if (taint_object(task_state, id) && is_regular &&
        (is_open_twice(inode) || (LOAD(file->f_mode) & FMODE_READ)))
        holders_take_taint(task_state, (__u64)file);
}

/*
 * Returns `file` if the data may go by a mailbox too, and else 0. So the caller need not keep it on
 * its stack, which is nearly full on 6.1.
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
    if (task_state->taint)
        flow_note(task_state, file, true);
}

static __always_inline void flow_read(struct task_state *task_state, __u64 file)
{
    if (!tree_of(task_state)->tainted)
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
