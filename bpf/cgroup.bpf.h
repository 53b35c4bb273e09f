/* The cgroup that a process is in, whose name tells its container, and moves between cgroups. */
#pragma once

#include "path.bpf.h"

#define CGROUP_LEVELS_MAX 32

struct cgroup_walk {
    struct event_buffer *buffer;
    struct kernfs_node *node;
};

static long cgroup_step(__u32 index, struct cgroup_walk *walk)
{
    struct event_buffer *buffer = walk->buffer;
    struct kernfs_node *node = walk->node;
    __u64 id = BPF_CORE_READ(node, id);
    __u32 *tree = bpf_map_lookup_elem(&cgroups, &id);
    if (tree && *tree == buffer->record.tree)
        buffer->record.flags &= ~RECORD_OUTSIDE;
    walk->node = kernfs_parent(node);
    __u32 at = buffer->used;
    long size =
        bpf_probe_read_kernel_str(&buffer->text[at & TEXT_MASK], 256, BPF_CORE_READ(node, name));
    if (!walk->node || size <= 0 || at > PATH_BYTES_MAX)
        return 1;
    buffer->text[(at + size - 1) & TEXT_MASK] = '/';
    buffer->record.names[0].walked = buffer->used = at + size;
    return 0;
}

/* Reports the cgroup if it is not the one that the task state knows. `mover` is who put it there.
 */
__noinline int cgroup_note(struct task_state *task_state, __u64 node, __u32 mover)
{
    __u64 id = BPF_CORE_READ((struct kernfs_node *)node, id);
    if (!task_state || task_state->cgroup == id)
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_CGROUP);
    if (!buffer)
        return 0;
    bool is_move = task_state->cgroup != 0;
    task_state->cgroup = id;
    buffer->record.flags = RECORD_OUTSIDE | (is_move ? RECORD_HELD : 0);
    buffer->record.cgroup.mover = mover;
    struct cgroup_walk walk = {buffer, (void *)node};
    bpf_loop(CGROUP_LEVELS_MAX, cgroup_step, &walk, 0);
    /* After a move the sensor has to guard the new cgroup, if possible before it is needed. */
    buffer_send(buffer, task_state, is_move ? URGENT : IMPORTANT);
    return 0;
}

SEC("tp_btf/cgroup_attach_task")
int cgroup_move(__u64 *arguments)
{
    struct cgroup *cgroup = (void *)hook_argument(arguments, 0);
    __u32 tgid = BPF_CORE_READ((struct task_struct *)hook_argument(arguments, 2), tgid);
    struct task_state *task_state = task_state_of(tgid);
    struct task_state *mover = current_task_state();
    if (task_state && BPF_CORE_READ(cgroup, root, hierarchy_id) == 0)
        cgroup_note(task_state, (__u64)BPF_CORE_READ(cgroup, kn), mover ? mover->pid : 0);
    return 0;
}
