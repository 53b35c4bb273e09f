/* Opened files, as both back ends report them. */
#pragma once

#include "contain.bpf.h"
#include "flow.bpf.h"

/* The process that an entry of /proc is about, or NULL. */
static __always_inline struct task_struct *task_of_proc_file(struct inode *inode)
{
    struct proc_inode *entry = (void *)inode - bpf_core_field_offset(struct proc_inode, vfs_inode);
    void *link = BPF_CORE_READ(entry, pid, tasks[0].first);
    return link ? link - bpf_core_field_offset(struct task_struct, pid_links) : NULL;
}

/* Returns true if the open is to be refused. */
__noinline int file_note_open(struct mark *mark, __u64 file_address)
{
    struct file *file = (void *)file_address;
    if (!mark || !file)
        return 0;
    __u32 mode = LOAD(file->f_mode);
    __u32 access =
        (mode & FMODE_READ ? RECORD_READS : 0) | (mode & FMODE_WRITE ? RECORD_WRITES : 0);
    struct inode *inode = LOAD(file->f_inode);
    __u32 type = LOAD(inode->i_mode) & S_IFMT;
    if (!access || type == S_IFDIR)
        return 0;

    struct record_file_id id;
    inode_identify(inode, &id);
    /* Mapped files see no read or write call, so the open already passes a stain on. */
    __u64 stain = access & RECORD_READS ? stain_of(mark, &id) : 0;
    bool spreads = mark->stain && (access & RECORD_WRITES) && type == S_IFREG;
    __u64 name = (__u64)LOAD(file->f_path.dentry);
    __u64 subject = mix(mix(file_id_hash(&id), name), spreads ? mark->stain ^ name : stain);
    __u64 use = (__u64)id.device << 32 | access;
    __u64 print = fingerprint_near(mark, RECORD_OPEN, subject, use, id.inode);
    if (fold_absorb(print, 0))
        return 0;

    fold_flush_old(mark);
    struct draft *draft = draft_begin(mark, RECORD_OPEN);
    if (!draft) {
        sealed = containing; /* it might have been a secret */
        return 0;
    }
    draft->record.flags = access | (spreads ? RECORD_STAINED : 0) | (stain ? RECORD_CARRIER : 0);
    draft->record.file.id = id;
    record_describe_state(&draft->record, inode);
    draft_walk(draft, 0, (__u64)LOAD(file->f_path.mnt), name);
    if (stain)
        mark->stain = stain_union(mark->stain, stain);
    __u32 *listed = secret_file(&id);
    __u32 kind = (listed ? *listed : draft->maybe_secret) & SECRET_BITS;
    bool seals = containing && kind && (access & RECORD_READS) && !(mark->rights & kind);
    if (seals) {
        sealed = 1;
        draft->record.outcome = with_lsm ? RECORD_DENIED : RECORD_DONE;
    }
    if (draft->maybe_secret || listed) {
        /* /proc/PID/environ and /proc/PID/mem are another process's memory. */
        struct task_struct *owner = BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC
                                        ? task_of_proc_file(inode)
                                        : NULL;
        if (owner)
            name_task(&draft->record, mark, owner);
        if (access & RECORD_READS)
            stain_process(mark);
        draft_send(draft, mark, IMPORTANT);
    } else {
        draft->record.flags |= RECORD_PLAIN;
        fold_send(draft, mark, print, stain ? IMPORTANT : ROUTINE);
    }
    if (spreads)
        stain_object(mark, &id);
    return seals;
}
