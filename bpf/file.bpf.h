/* Opened files, as both back ends report them. */
#pragma once

#include "batch.bpf.h"
#include "flow.bpf.h"
#include "secrets.bpf.h"

/* One open, as far as it is known without its path. */
struct opening {
    struct record_file file;
    __u64 file_address;
    __u64 taint; /* the taint that the file gives to its reader */
    __u64 fingerprint;
    __u64 folder;  /* for a batch; 0 if it may not go into one */
    __u32 access;  /* flags of its record */
    __u16 spreads; /* whether the process passes its taint to the file */
    __u16 may_refuse;
};

/* Returns true if the open is to be refused. */
static __always_inline bool send_possible_secret(struct task_state *task_state,
                                                 struct event_buffer *buffer,
                                                 const struct opening *opening, __u32 hints)
{
    __u32 kind = hints & SECRET_BITS;
    bool reads = opening->access & RECORD_READS;
    bool is_refused = opening->may_refuse && kind && reads && !(task_state->rights & kind);
    if (is_refused)
        buffer->record.outcome = RECORD_DENIED;

    /* /proc/PID/environ and /proc/PID/mem are another process's memory. */
    struct inode *inode = LOAD(((struct file *)opening->file_address)->f_inode);
    struct task_struct *owner =
        BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC ? task_of_proc_file(inode) : NULL;
    if (owner)
        buffer->record.open.target = name_task(&buffer->record, task_state, owner);

    /* To open the same version again tells nothing new, so a flood of such opens is folded. */
    __u64 version = mix(opening->fingerprint, opening->file.changed) | 1;
    bool may_fold = opening->access == RECORD_READS && !owner && !opening->may_refuse;
    if (may_fold && *seen_slot(version) == version) {
        buffer->record.flags &= ~RECORD_STEP;
        dedup_send(buffer, task_state, version, ROUTINE);
        return false;
    }

    /*
     * Send the record before tainting, or another thread could ask about a taint that the sensor
     * has not been told of.
     */
    __u32 of_key =
        hints & (SECRET_BITS | HINT_IS_KEY) ? TAINT_OF_KEY : opening->taint & TAINT_OF_KEY;
    if (reads)
        buffer->record.flags = (buffer->record.flags & ~RECORD_OF_KEY) | step_flags(of_key);
    if (buffer_send(buffer, task_state, reads ? VITAL : IMPORTANT) && may_fold)
        *seen_slot(version) = version;
    if (reads) {
        count_step(task_state, of_key);
        taint_process(task_state, of_key);
    }
    return is_refused;
}

/* Returns true if the open is to be refused. */
__noinline int note_open_by_path(struct task_state *task_state, const struct opening *opening)
{
    if (!task_state || !opening)
        return 0;
    dedup_flush_old(task_state);
    struct event_buffer *buffer = buffer_take(task_state);
    if (!buffer)
        return opening->may_refuse; /* it might be a secret */
    struct file *file = (void *)opening->file_address;
    buffer->record.open.file = opening->file;
    buffer_add_path(buffer, 0, &file->f_path);
    if (opening->folder && !buffer->maybe_secret &&
        batch_add_path(task_state, buffer, opening->folder)) {
        *seen_slot(opening->fingerprint) = opening->fingerprint;
        buffer_release(buffer);
        return 0;
    }

    buffer_stamp(buffer, task_state, RECORD_OPEN);
    buffer->record.flags |= opening->access | (opening->spreads ? RECORD_TAINTED : 0) |
                            (opening->taint ? RECORD_CARRIER : 0);
    if (opening->spreads && (task_state->taint & TAINT_OF_KEY))
        buffer->record.flags |= RECORD_OF_KEY;
    buffer->record.open.key_written = key_written_at(&buffer->record.open.file.id, opening->taint);
    __u32 *listed = secret_file(&opening->file.id);
    if (listed || buffer->maybe_secret)
        return send_possible_secret(task_state, buffer, opening,
                                    listed ? *listed : buffer->maybe_secret);
    buffer->record.flags |= RECORD_PLAIN;
    if (opening->taint && *seen_slot(opening->fingerprint) != opening->fingerprint) {
        buffer->record.flags &= ~RECORD_OF_KEY;
        buffer->record.flags |= step_flags(opening->taint);
        if (buffer_send(buffer, task_state, IMPORTANT))
            *seen_slot(opening->fingerprint) = opening->fingerprint;
        count_step(task_state, opening->taint);
        return 0;
    }
    dedup_send(buffer, task_state, opening->fingerprint,
               opening->taint || opening->spreads ? IMPORTANT : ROUTINE);
    return 0;
}

/* Another writer could add to it unseen, since repeated writes are not reported. */
static __always_inline bool is_emptied(struct inode *inode)
{
    return LOAD(inode->i_size) == 0 && LOAD(inode->i_writecount.counter) <= 1;
}

/* Mapped files see no read or write call, so the open already passes a taint on. */
static __noinline void find_taints(struct task_state *task_state, struct opening *opening)
{
    struct file *file = (void *)opening->file_address;
    bool writes = opening->access & RECORD_WRITES;
    opening->taint = taint_of(task_state, &opening->file.id);
    if (opening->taint && writes && is_emptied(LOAD(file->f_inode)))
        opening->access |= RECORD_EMPTIED;
    if (!(opening->access & RECORD_READS) || task_state->exempt)
        opening->taint = 0;
    opening->spreads =
        writes && (opening->file.mode & S_IFMT) == S_IFREG && flow_taints_file(task_state, file);
    if ((task_state->taint || task_state->asks) && file == current_file(0))
        opening->access |= RECORD_INPUT;

    /* An uploader may open its file only after the head of its request has been let through. */
    task_state->late_opens += task_state->asks && task_state->networked && opening->file.owner;
}

/* Like the function above, it has a frame of its own, since the deepest calls come through here. */
static __noinline void pass_taints(struct task_state *task_state, const struct opening *opening,
                                   bool is_repeat, __u64 taint_before)
{
    const struct record_file_id *id = &opening->file.id;
    if (opening->taint && !is_repeat)
        flow_take_taint(task_state, id, opening->taint, (opening->file.mode & S_IFMT) == S_IFREG);
    else if (opening->taint)
        task_state->taint = taint_union(task_state->taint, opening->taint);
    if (task_state->taint != taint_before)
        guard_new_taint(task_state);
    if (opening->spreads)
        flow_open_for_writing(task_state, opening->file_address, id);
}

/* Returns true if the open is to be refused. */
__noinline int file_note_open(struct task_state *task_state, __u64 file_address)
{
    struct file *file = (void *)file_address;
    if (!task_state || !file)
        return 0;
    __u32 mode = NUMBER(file, f_mode);
    __u32 access =
        (mode & FMODE_READ ? RECORD_READS : 0) | (mode & FMODE_WRITE ? RECORD_WRITES : 0);
    struct inode *inode = LOAD(file->f_inode);
    struct opening opening = {.file_address = file_address, .access = access};
    describe_inode(&opening.file, inode);
    __u32 type = opening.file.mode & S_IFMT;
    if (!access || type == S_IFDIR || (with_lsm && (NUMBER(file, f_flags) & O_FOR_EXEC)))
        return 0;

    const struct record_file_id *id = &opening.file.id;
    if (tree_of(task_state)->tainted || task_state->taint || task_state->asks)
        find_taints(task_state, &opening);

    struct dentry *dentry = LOAD(file->f_path.dentry);
    __u64 folder = folder_fingerprint(file, dentry);
    __u64 name = folder ^ (__u64)dentry;
    __u64 taint = opening.spreads ? ~task_state->taint : opening.taint;
    opening.fingerprint = fingerprint_of_open(task_state, id, mix(name, taint), opening.access);
    bool is_repeat = *seen_slot(opening.fingerprint) == opening.fingerprint;
    if (is_repeat && dedup_count_repeat(opening.fingerprint, 0))
        return 0;

    if (opening.access == RECORD_READS && !is_repeat && !opening.taint && !secret_file(id)) {
        if (batch_add_neighbour(task_state, &opening.file, dentry, folder)) {
            *seen_slot(opening.fingerprint) = opening.fingerprint;
            return 0;
        }
        opening.folder = folder;
    }

    __u64 taint_before = task_state->taint;
    opening.may_refuse = refuses_reads(task_state);
    bool is_refused = note_open_by_path(task_state, &opening);
    if (task_state->taint || opening.taint)
        pass_taints(task_state, &opening, is_repeat, taint_before);
    return is_refused;
}
