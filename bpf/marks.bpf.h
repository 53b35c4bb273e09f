/* Which processes are watched. Every program asks this first and leaves all others alone. */
#pragma once

#include "kernel_types.h"
#include "records.h"

#define PID_LEVELS_MAX 33

/* A watched process. Its children inherit the mark, wherever they go. */
struct mark {
    __u32 tree;
    __u32 pid;
    __u64 image;   /* new at each fork and exec */
    __u64 stain;   /* see flow.bpf.h */
    __u64 repeats; /* head of this image's list in `repeats` */
    __u64 cgroup;
    __u64 calls_since;
    __u32 calls;
    __u32 user;
    __u32 rights;   /* see contain.bpf.h */
    __u32 epoch;    /* in which its repeats began */
    __u8 networked; /* has had an internet socket */
    __u8 resolving; /* has sent a DNS query */
};

/* By thread group rather than in task storage, which some program types can't reach. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 32768);
    __type(key, __u32);
    __type(value, struct mark);
} marks SEC(".maps");

/* Cgroup id to tree. A process that executes in such a cgroup gets a mark. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TREES_MAX);
    __type(key, __u64);
    __type(value, __u32);
} cgroups SEC(".maps");

struct tree_state trees[TREES_MAX];

/* For a daemon that finds these programs pinned: who loaded them, and from which object. */
__u64 instance, build;

/* The inode of the sensor's pid namespace, in which records name processes. */
const volatile __u32 pid_namespace;

/* Whether the lsm back end's programs are loaded, and so report the common events. */
const volatile bool with_lsm;

/* Argument `index` of a hook as a plain number, which is what the shared functions take. */
static __always_inline __u64 hook_argument(__u64 *arguments, __u32 index)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof value, &arguments[index]);
    return value;
}

static __always_inline struct mark *current_mark(void)
{
    __u32 tgid = bpf_get_current_pid_tgid() >> 32;
    return bpf_map_lookup_elem(&marks, &tgid);
}

static __always_inline struct tree_state *tree_of(const struct mark *mark)
{
    return &trees[mark->tree & (TREES_MAX - 1)];
}

static __always_inline void count_lost(const struct mark *mark, __u64 events)
{
    __sync_fetch_and_add(&tree_of(mark)->lost, events);
}

static __always_inline struct upid *pid_at(struct pid *pid, __u32 level)
{
    return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
           (__u64)level * bpf_core_type_size(struct upid);
}

/* The pid by which the sensor knows a thread group, or 0. */
__noinline int visible_pid(__u64 task)
{
    struct pid *pid = BPF_CORE_READ((struct task_struct *)task, group_leader, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 0; level < PID_LEVELS_MAX && level <= deepest; level++) {
        struct upid *number = pid_at(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* The pid by which it knows itself. */
static __always_inline __u32 own_pid(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    struct upid *number = pid_at(pid, BPF_CORE_READ(pid, level));
    return BPF_CORE_READ(number, nr);
}

static __always_inline __u32 current_user(void)
{
    return bpf_get_current_task_btf()->cred->euid.val;
}

/* Names the other process that a record is about. */
static __always_inline void name_task(struct record *record, const struct mark *mark,
                                      struct task_struct *task)
{
    __u32 tgid = BPF_CORE_READ(task, tgid);
    struct mark *other = bpf_map_lookup_elem(&marks, &tgid);
    record->number = visible_pid((__u64)task);
    if (!other || other->tree != mark->tree)
        record->flags |= RECORD_OUTSIDE;
}
