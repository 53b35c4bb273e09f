/*
 * Putting paths and file identities into a record, and noticing those that may be secrets.
 * bpf_d_path is refused in tracepoints and in several LSM hooks, so the walk is done here.
 */
#pragma once

#include "ring.bpf.h"

#define WALK_STEPS_MAX 512
#define ENDING_BYTES 8

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 4096);
    __type(key, struct secret_hint);
    __type(value, __u32);
} secret_hints SEC(".maps");

/* Each look-up costs every open, so the sensor asks only for those that the policy needs. */
__u32 hint_folder_depth;
__u32 hint_endings;

/* The key is on the stack, the only place from which 6.1 takes one in a global function. */
static __always_inline void hint_look_up(struct draft *draft, struct secret_hint *hint,
                                         __u32 length)
{
    hint->prefix_bits = 8 * (1 + (length < HINT_BYTES ? length : HINT_BYTES));
    __u32 *value = bpf_map_lookup_elem(&secret_hints, hint);
    if (value)
        draft->maybe_secret |= *value;
}

static __always_inline void hint_try(struct draft *draft, __u8 kind, __u32 start, __u32 length)
{
    struct secret_hint hint;
    hint.kind = kind;
    bpf_probe_read_kernel(hint.text, HINT_BYTES, &draft->text[start & TEXT_MASK]);
    hint_look_up(draft, &hint, length);
}

static __always_inline void hint_try_ending(struct draft *draft, __u32 end, __u32 length)
{
    __u64 last = 0;
    bpf_probe_read_kernel(&last, ENDING_BYTES, draft->text + (end & TEXT_MASK) - ENDING_BYTES);
    last = __builtin_bswap64(last);
    struct secret_hint hint = {.kind = HINT_ENDING};
    __builtin_memcpy(hint.text, &last, ENDING_BYTES);
    hint_look_up(draft, &hint, length < ENDING_BYTES ? length : ENDING_BYTES);
}

static __always_inline bool append_component(struct draft *draft, struct dentry *dentry)
{
    __u32 at = draft->used;
    if (at > TEXT_MASK - 256 || at - draft->walk.start > PATH_BYTES_MAX)
        return false;
    const unsigned char *name = BPF_CORE_READ(dentry, d_name.name);
    long size = bpf_probe_read_kernel_str(&draft->text[at & TEXT_MASK], 256, name);
    if (size <= 0)
        return false;
    draft->used = at + size;
    draft->text[(at + size - 1) & TEXT_MASK] = '/';

    __u32 depth = draft->walk.depth++;
    if (depth == 0 && hint_endings)
        hint_try_ending(draft, at + size - 1, size - 1);
    else if (depth > 0 && depth <= hint_folder_depth)
        hint_try(draft, HINT_FOLDER, at, size);
    return true;
}

static long walk_step(__u32 index, struct draft **context)
{
    struct draft *draft = *context;
    struct dentry *dentry = draft->walk.dentry;
    if (dentry == draft->walk.mount_root) {
        struct mount *mount = draft->walk.mount;
        struct mount *outer = BPF_CORE_READ(mount, mnt_parent);
        draft->walk.finished = outer == mount;
        draft->walk.dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        draft->walk.mount = outer;
        draft->walk.mount_root = BPF_CORE_READ(outer, mnt.mnt_root);
        return outer == mount;
    }
    if (!append_component(draft, dentry))
        return 1;
    /* Pipes and memfds hang from no root. */
    draft->walk.dentry = BPF_CORE_READ(dentry, d_parent);
    draft->walk.finished = draft->walk.dentry == dentry;
    return draft->walk.dentry == dentry;
}

static __always_inline struct mount *mount_of(struct vfsmount *visible)
{
    return (void *)visible - bpf_core_field_offset(struct mount, mnt);
}

/*
 * Appends the path from the root of the mount namespace, as name 0 or 1. A global function, which
 * the verifier checks once rather than at each call; that is why it takes addresses as numbers.
 */
__noinline int draft_walk(struct draft *draft, __u32 which, __u64 vfsmount, __u64 dentry)
{
    if (!draft)
        return 0;
    struct mount *mount = mount_of((void *)vfsmount);
    draft->walk.dentry = (void *)dentry;
    draft->walk.mount = mount;
    draft->walk.mount_root = BPF_CORE_READ(mount, mnt.mnt_root);
    draft->walk.start = draft->used;
    draft->walk.depth = 0;
    draft->walk.finished = 0;
    bpf_loop(WALK_STEPS_MAX, walk_step, &draft, 0);
    if (!draft->walk.finished)
        draft->record.flags |= RECORD_CUT;
    __u32 length = draft->used - draft->walk.start;
    draft->record.names[which & 1].walked = length;
    hint_try(draft, HINT_LEAF_FIRST, draft->walk.start, length);
    return 0;
}

static __always_inline void draft_add_path(struct draft *draft, __u32 which,
                                           const struct path *path)
{
    draft_walk(draft, which, (__u64)BPF_CORE_READ(path, mnt), (__u64)BPF_CORE_READ(path, dentry));
}

/* Accounts for a string that was just read to the end of the text; `size` counts its NUL. */
static __always_inline void draft_took_string(struct draft *draft, __u32 which, long size)
{
    if (size <= 0 || draft->used + size > TEXT_MASK) {
        draft->record.flags |= RECORD_CUT;
        return;
    }
    draft->record.names[which & 1].typed = size - 1;
    draft->used += size - 1;
}

static __always_inline struct file *current_file(int fd)
{
    struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
    struct file *file = NULL;
    if ((__u32)fd < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + (__u32)fd);
    return file;
}

static __always_inline void inode_identify(struct inode *inode, struct record_file_id *id)
{
    id->inode = BPF_CORE_READ(inode, i_ino);
    id->device = BPF_CORE_READ(inode, i_sb, s_dev);
    id->generation = BPF_CORE_READ(inode, i_generation);
}

static __always_inline __s64 inode_changed(struct inode *inode)
{
    const __s64 giga = 1000000000;
    struct inode___6_6 *middle = (void *)inode;
    struct inode___6_1 *old = (void *)inode;
    /* The top bit of the nanoseconds is a flag where timestamps are fine-grained on demand. */
    if (bpf_core_field_exists(inode->i_ctime_sec))
        return BPF_CORE_READ(inode, i_ctime_sec) * giga +
               (BPF_CORE_READ(inode, i_ctime_nsec) & 0x7fffffff);
    if (bpf_core_field_exists(middle->__i_ctime))
        return BPF_CORE_READ(middle, __i_ctime.tv_sec) * giga +
               BPF_CORE_READ(middle, __i_ctime.tv_nsec);
    return BPF_CORE_READ(old, i_ctime.tv_sec) * giga + BPF_CORE_READ(old, i_ctime.tv_nsec);
}

static __always_inline void record_describe_inode(struct record *record, struct inode *inode)
{
    inode_identify(inode, &record->file.id);
    record->file.changed = inode_changed(inode);
    record->file.owner = BPF_CORE_READ(inode, i_uid.val);
    record->file.mode = BPF_CORE_READ(inode, i_mode);
}
