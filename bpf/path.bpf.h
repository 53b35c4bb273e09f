/*
 * Putting paths and file identities into a record, and noticing those that may be secrets.
 * bpf_d_path is refused in tracepoints and in several LSM hooks, so the walk is done here.
 */
#pragma once

#include "hints.bpf.h"
#include "load.bpf.h"

#define WALK_STEPS_MAX 512

/* How many folders above a file the policy's hints may name, and whether any is an ending. */
__u32 hint_folder_depth;
__u32 hint_endings;

/* Appends a name and its '/' at `at`. Returns their length, or 0 if the path is to be cut here. */
static __always_inline __u32 append_name(struct event_buffer *buffer, __u64 at,
                                         struct dentry *dentry)
{
    if (at > TEXT_MASK - 2 * NAME_BYTES_MAX || at > buffer->walk.end)
        return 0;
    char *name = &buffer->text[at];
    __u64 size = load_name(name, dentry);
    asm volatile("" : "+r"(size)); /* keeps the bound below on the register that is used */
    if (size - 1 >= NAME_BYTES_MAX)
        return 0;
    name[(size - 1) & (NAME_BYTES_MAX - 1)] = '/';
    return size;
}

/* From a mount's root to the folder that it covers. Returns false at the namespace's root. */
static __always_inline bool leave_mount(struct event_buffer *buffer, struct dentry **dentry)
{
    struct mount *mount = buffer->walk.mount;
    struct mount *outer = LOAD(mount->mnt_parent);
    if (outer == mount)
        return false;
    *dentry = LOAD(mount->mnt_mountpoint);
    buffer->walk.mount = outer;
    buffer->walk.mount_root = LOAD(outer->mnt.mnt_root);
    return true;
}

/* Appends the next name, or leaves a mount. Returns 1 when the walk is over. */
static long walk_step(__u32 index, struct event_buffer **context)
{
    struct event_buffer *buffer = *context;
    struct dentry *dentry = buffer->walk.dentry;
    if (dentry == buffer->walk.mount_root)
        return buffer->walk.finished = !leave_mount(buffer, &buffer->walk.dentry);

    __u32 at = buffer->used;
    __u32 size = append_name(buffer, at, dentry);
    if (!size)
        return 1;
    buffer->used = at + size;
    struct dentry *parent = buffer->walk.dentry = LOAD(dentry->d_parent);

    __u32 depth = buffer->walk.depth++;
    if (depth == 0) {
        buffer->walk.leaf_end = at + size;
        if (hint_endings)
            hint_try_ending(buffer, at + size - 1, size - 1);
    } else if (depth <= hint_folder_depth) {
        hint_try(buffer, HINT_FOLDER, at, size);
    }

    /* Pipes and memfds hang from no root. */
    return parent == dentry ? buffer->walk.finished = true : 0;
}

static __always_inline struct mount *mount_of(struct vfsmount *visible)
{
    return (void *)visible - bpf_core_field_offset(struct mount, mnt);
}

/*
 * Appends the path from the root of the mount namespace, as name 0 or 1. A global function, which
 * the verifier checks once rather than at each call; that is why it takes addresses as numbers.
 */
__noinline int buffer_walk(struct event_buffer *buffer, __u32 which, __u64 vfsmount, __u64 dentry)
{
    if (!buffer)
        return 0;
    struct mount *mount = mount_of((void *)vfsmount);
    buffer->walk.dentry = (void *)dentry;
    buffer->walk.mount = mount;
    buffer->walk.mount_root = LOAD(mount->mnt.mnt_root);
    buffer->walk.start = buffer->used;
    buffer->walk.end = buffer->used + PATH_BYTES_MAX;
    buffer->walk.depth = 0;
    buffer->walk.finished = 0;
    buffer->walk.leaf_is_mount = buffer->walk.dentry == buffer->walk.mount_root;
    struct event_buffer *context = buffer;
    bpf_loop(WALK_STEPS_MAX, walk_step, &context, 0);
    if (!buffer->walk.finished)
        buffer->record.flags |= RECORD_CUT;
    __u32 length = buffer->used - buffer->walk.start;
    buffer->record.names[which & 1].walked = length;
    hint_try(buffer, HINT_LEAF_FIRST, buffer->walk.start, length);
    return 0;
}

static __always_inline void buffer_add_path(struct event_buffer *buffer, __u32 which,
                                            const struct path *path)
{
    buffer_walk(buffer, which, (__u64)LOAD(path->mnt), (__u64)LOAD(path->dentry));
}

/* Accounts for a string that was just read to the end of the text; `size` counts its NUL. */
static __always_inline void buffer_took_string(struct event_buffer *buffer, __u32 which, long size)
{
    if (size <= 0 || buffer->used + size > TEXT_MASK) {
        buffer->record.flags |= RECORD_CUT;
        return;
    }
    buffer->record.names[which & 1].typed = size - 1;
    buffer->used += size - 1;
}

static __always_inline struct file *current_file(int fd)
{
    struct fdtable *table = UNTRUSTED(bpf_get_current_task_btf())->files->fdt;
    struct file **files = LOAD(table->fd);
    return (__u32)fd < table->max_fds ? LOAD(files[(__u32)fd]) : NULL;
}

static __always_inline __u64 file_at(__u64 fd)
{
    return (__u64)current_file((int)fd);
}

static __always_inline bool is_writable(__u64 file)
{
    return LOAD(((struct file *)file)->f_mode) & FMODE_WRITE;
}

struct btrfs_layout btrfs;

static __always_inline __u32 device_of(struct inode *inode)
{
    struct super_block *system = LOAD(inode->i_sb);
    if (!btrfs.device_from_root || LOAD(system->s_magic) != BTRFS_SUPER_MAGIC)
        return NUMBER(system, s_dev);
    __u64 subvolume = load_number((void *)inode + btrfs.root_from_inode, sizeof(void *));
    return load_number((void *)subvolume + btrfs.device_from_root, sizeof(__u32));
}

static __always_inline void inode_identify(struct inode *inode, struct record_file_id *id)
{
    id->inode = NUMBER(inode, i_ino);
    id->device = device_of(inode);
    id->generation = NUMBER(inode, i_generation);
}

static __always_inline __s64 inode_changed(struct inode *inode)
{
    const __s64 giga = 1000000000;
    struct inode___6_6 *middle = (void *)inode;
    struct inode___6_1 *old = (void *)inode;
    /* The top bit of the nanoseconds is a flag where timestamps are fine-grained on demand. */
    if (bpf_core_field_exists(inode->i_ctime_sec))
        return NUMBER(inode, i_ctime_sec) * giga + (NUMBER(inode, i_ctime_nsec) & 0x7fffffff);
    if (bpf_core_field_exists(middle->__i_ctime))
        return LOAD(middle->__i_ctime.tv_sec) * giga + LOAD(middle->__i_ctime.tv_nsec);
    return LOAD(old->i_ctime.tv_sec) * giga + LOAD(old->i_ctime.tv_nsec);
}

static __always_inline void describe_inode(struct record_file *file, struct inode *inode)
{
    inode_identify(inode, &file->id);
    file->changed = inode_changed(inode);
    file->owner = NUMBER(inode, i_uid.val);
    file->mode = NUMBER(inode, i_mode);
}

static __always_inline struct kernfs_node *kernfs_parent(struct kernfs_node *node)
{
    struct kernfs_node___6_1 *old = (void *)node;
    return bpf_core_field_exists(node->__parent) ? BPF_CORE_READ(node, __parent)
                                                 : BPF_CORE_READ(old, parent);
}

/* The process that an entry of /proc is about, or NULL. */
static __always_inline struct task_struct *task_of_proc_file(struct inode *inode)
{
    struct proc_inode *entry = (void *)inode - bpf_core_field_offset(struct proc_inode, vfs_inode);
    return task_of_pid(BPF_CORE_READ(entry, pid));
}

/* For the programs that the sensor runs itself, and gives its descriptor of /proc/PID. */
static __always_inline struct task_struct *task_of_folder(int fd)
{
    struct file *folder = current_file(fd);
    return folder ? task_of_proc_file(BPF_CORE_READ(folder, f_inode)) : NULL;
}

static __always_inline struct task_state *task_state_of_folder(int fd)
{
    struct task_struct *task = task_of_folder(fd);
    return task ? task_state_of(BPF_CORE_READ(task, tgid)) : NULL;
}
