/* Opened files, as both back ends report them. */
#pragma once

#include "flow.bpf.h"

/* Secrets that lay in their places when a run began, by whatever name they are opened. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct record_file_id); /* without its generation */
    __type(value, __u8);
} secret_files SEC(".maps");

/* /proc/PID/environ and /proc/PID/mem are another process's memory. */
static __always_inline void name_owner_of_proc_file(struct draft *draft, struct mark *mark,
                                                    struct inode *inode)
{
    struct proc_inode *entry = (void *)inode - bpf_core_field_offset(struct proc_inode, vfs_inode);
    void *link = BPF_CORE_READ(entry, pid, tasks[0].first);
    if (link)
        name_task(&draft->record, mark,
                  link - bpf_core_field_offset(struct task_struct, pid_links));
}

__noinline int file_note_open(struct mark *mark, __u64 file_address)
{
    struct file *file = (void *)file_address;
    if (!mark || !file)
        return 0;
    __u32 mode = BPF_CORE_READ(file, f_mode);
    __u32 access =
        (mode & FMODE_READ ? RECORD_READS : 0) | (mode & FMODE_WRITE ? RECORD_WRITES : 0);
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    if (!access || type == S_IFDIR)
        return 0;

    struct record_file_id id;
    inode_identify(inode, &id);
    /* Mapped files see no read or write call, so the open already passes a stain on. */
    __u64 stain = access & RECORD_READS ? stain_of(mark, &id) : 0;
    bool spreads = mark->stain && (access & RECORD_WRITES) && type == S_IFREG;
    __u64 name = (__u64)BPF_CORE_READ(file, f_path.dentry);
    __u64 subject =
        mix(mix(file_id_hash(&id), name + access), spreads ? mark->stain ^ name : stain);
    __u64 print = fingerprint(mark, RECORD_OPEN, subject);
    if (fold_absorb(print, 0))
        return 0;

    struct draft *draft = draft_begin(mark, RECORD_OPEN);
    if (!draft)
        return 0;
    draft->record.flags = access;
    record_describe_inode(&draft->record, inode);
    draft_add_path(draft, 0, &file->f_path);
    mark->stain |= stain;
    struct record_file_id known = {id.inode, id.device};
    if (draft->maybe_secret || bpf_map_lookup_elem(&secret_files, &known)) {
        if (BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC)
            name_owner_of_proc_file(draft, mark, inode);
        if (access & RECORD_READS)
            stain_process(mark);
        draft_send(draft, mark, IMPORTANT);
    } else {
        draft->record.flags |= RECORD_PLAIN;
        fold_send(draft, mark, print, stain ? IMPORTANT : ROUTINE);
    }
    if (spreads)
        stain_object(mark, &id);
    return 0;
}
