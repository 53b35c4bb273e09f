/* Which processes are watched. Every program asks this first and leaves all others alone. */
#pragma once

#include "load.bpf.h"
#include "records.h"

#define PID_LEVELS_MAX 33
#define TASK_SLOTS 2048
#define SLOT_TAKEN (1U << 31)

/*
 * Task states are kept by thread group id, since cgroup programs can't use task storage. Each is in
 * the slot that the low bits of its id name, so that one load tells whether a process is watched.
 * If that slot is taken, it goes into `displaced_tasks`.
 */
struct task_slot task_slots[TASK_SLOTS];

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 32768);
    __type(key, __u32);
    __type(value, struct task_state);
} displaced_tasks SEC(".maps");

/* Cgroup id to tree. A process that executes in such a cgroup gets a task state. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TREES_MAX);
    __type(key, __u64);
    __type(value, __u32);
} cgroups SEC(".maps");

struct tree_state trees[TREES_MAX];

/* For a daemon that finds these programs pinned: which load this is, and of which build. */
__u64 instance, build;

/* No program reads this. It is here to outlive the daemon without being in a file. */
__u8 redaction_seed[32];

/* The inode of the sensor's pid namespace, in which records name processes. */
const volatile __u32 pid_namespace;

/* Whether the lsm back end's programs are loaded, and so report the common events. */
const volatile bool with_lsm;

/* Argument `index` of a tracepoint as a plain number, which is what the shared functions take. */
static __always_inline __u64 hook_argument(__u64 *arguments, __u32 index)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof value, &arguments[index]);
    return value;
}

static __always_inline struct task_state *task_state_of(__u32 tgid)
{
    struct task_slot *slot = &task_slots[tgid % TASK_SLOTS];
    if (slot->holder == (tgid | SLOT_TAKEN))
        return &slot->task_state;
    return slot->displaced ? bpf_map_lookup_elem(&displaced_tasks, &tgid) : NULL;
}

static __always_inline struct task_state *current_task_state(void)
{
    return task_state_of(bpf_get_current_task_btf()->tgid);
}

static __always_inline struct tree_state *tree_of(const struct task_state *task_state)
{
    return &trees[task_state->tree & (TREES_MAX - 1)];
}

static __always_inline bool find_room(__u32 tgid, const struct task_state *task_state)
{
    struct task_slot *slot = &task_slots[tgid % TASK_SLOTS];
    if (task_state_of(tgid))
        return false;
    /* Reserve the slot with an id that no process has, until the task state is written in full. */
    if (!__sync_val_compare_and_swap(&slot->holder, 0, ~0U)) {
        slot->task_state = *task_state;
        __sync_lock_test_and_set(&slot->holder, tgid | SLOT_TAKEN);
        return true;
    }
    __sync_fetch_and_add(&slot->displaced, 1);
    if (!bpf_map_update_elem(&displaced_tasks, &tgid, task_state, BPF_NOEXIST))
        return true;
    __sync_fetch_and_add(&slot->displaced, -1);
    return false;
}

/* Fails if the thread group has a task state, or if the table is full. */
static __always_inline bool task_state_add(__u32 tgid, const struct task_state *task_state)
{
    if (!find_room(tgid, task_state))
        return false;
    __sync_fetch_and_add(&tree_of(task_state)->alive, 1);
    return true;
}

/* Returns whether it had a task state. If a race added two, both are removed. */
static __always_inline bool task_state_remove(__u32 tgid)
{
    struct task_state *task_state = task_state_of(tgid);
    if (!task_state)
        return false;
    struct tree_state *tree = tree_of(task_state);
    struct task_slot *slot = &task_slots[tgid % TASK_SLOTS];
    bool was_listed = slot->displaced && !bpf_map_delete_elem(&displaced_tasks, &tgid);
    if (was_listed)
        __sync_fetch_and_add(&slot->displaced, -1);
    __u32 holder = tgid | SLOT_TAKEN;
    bool had_slot = __sync_val_compare_and_swap(&slot->holder, holder, 0) == holder;
    __sync_fetch_and_add(&tree->alive, -(was_listed + had_slot));
    return was_listed || had_slot;
}

static __always_inline void count_lost(const struct task_state *task_state, __u64 events)
{
    __sync_fetch_and_add(&tree_of(task_state)->lost, events);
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
    return UNTRUSTED(bpf_get_current_task_btf())->cred->euid.val;
}

static __always_inline struct task_struct *task_of_pid(struct pid *pid)
{
    void *link = BPF_CORE_READ(pid, tasks[0].first);
    return link ? link - bpf_core_field_offset(struct task_struct, pid_links) : NULL;
}

/* Returns the pid of the other process that a record is about, and marks one that is outside. */
static __always_inline __u32 name_task(struct record *record, const struct task_state *task_state,
                                       struct task_struct *task)
{
    struct task_state *other = task_state_of(BPF_CORE_READ(task, tgid));
    if (!other || other->tree != task_state->tree)
        record->flags |= RECORD_OUTSIDE;
    return visible_pid((__u64)task);
}
