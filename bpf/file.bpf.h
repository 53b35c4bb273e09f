/* Opened files, as both back ends report them. */
#pragma once

#include "contain.bpf.h"
#include "flow.bpf.h"

/* The process that an entry of /proc is about, or NULL. */
static __always_inline struct task_struct *task_of_proc_file(struct inode *inode)
{
    struct proc_inode *entry = (void *)inode - bpf_core_field_offset(struct proc_inode, vfs_inode);
    return task_of_pid(BPF_CORE_READ(entry, pid));
}

/* Returns true if the open is to be refused. */
__noinline int file_note_open(struct task_state *task_state, __u64 file_address)
{
    struct file *file = (void *)file_address;
    if (!task_state || !file)
        return 0;
    __u32 mode = LOAD(file->f_mode);
    __u32 access =
        (mode & FMODE_READ ? RECORD_READS : 0) | (mode & FMODE_WRITE ? RECORD_WRITES : 0);
    struct inode *inode = LOAD(file->f_inode);
    __u32 type = LOAD(inode->i_mode) & S_IFMT;
    if (!access || type == S_IFDIR || (with_lsm && (LOAD(file->f_flags) & O_FOR_EXEC)))
        return 0;

    struct record_file_id id;
    inode_identify(inode, &id);
    /* Mapped files see no read or write call, so the open already passes a taint on. */
    __u64 taint = access & RECORD_READS ? taint_of(task_state, &id) : 0;
    bool spreads = task_state->taint && (access & RECORD_WRITES) && type == S_IFREG;
    __u64 name = (__u64)LOAD(file->f_path.dentry);
    __u64 subject = mix(mix(file_id_hash(&id), name), spreads ? task_state->taint ^ name : taint);
    __u64 use = (__u64)id.device << 32 | access;
    __u64 fingerprint = fingerprint_by_inode(task_state, RECORD_OPEN, subject, use, id.inode);
    if (dedup_count_repeat(fingerprint, 0))
        return 0;

    dedup_flush_old(task_state);
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_OPEN);
    if (!buffer) {
        sealed = containing; /* it might have been a secret */
        return 0;
    }
    buffer->record.flags = access | (spreads ? RECORD_TAINTED : 0) | (taint ? RECORD_CARRIER : 0);
    buffer->record.open.file.id = id;
    describe_state(&buffer->record.open.file, inode);
    buffer_walk(buffer, 0, (__u64)LOAD(file->f_path.mnt), name);
    if (taint)
        task_state->taint = taint_union(task_state->taint, taint);
    __u32 *listed = secret_file(&id);
    __u32 kind = (listed ? *listed : buffer->maybe_secret) & SECRET_BITS;
    bool seals = containing && kind && (access & RECORD_READS) && !(task_state->rights & kind);
    if (seals) {
        sealed = 1;
        buffer->record.outcome = with_lsm ? RECORD_DENIED : RECORD_DONE;
    }
    if (buffer->maybe_secret || listed) {
        /* /proc/PID/environ and /proc/PID/mem are another process's memory. */
        struct task_struct *owner = BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC
                                        ? task_of_proc_file(inode)
                                        : NULL;
        if (owner)
            buffer->record.open.target = name_task(&buffer->record, task_state, owner);
        if (access & RECORD_READS)
            taint_process(task_state);
        buffer_send(buffer, task_state, IMPORTANT);
    } else {
        buffer->record.flags |= RECORD_PLAIN;
        dedup_send(buffer, task_state, fingerprint, taint ? IMPORTANT : ROUTINE);
    }
    if (spreads && taint_object(task_state, &id) && is_open_twice(inode))
        holders_take_taint(task_state, file_address);
    return seals;
}
