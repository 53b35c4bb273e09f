/* The cgroup that a process is in, whose name tells its container, and moves between cgroups. */
#pragma once

#include "ring.bpf.h"

#define CGROUP_LEVELS_MAX 32

struct cgroup_walk {
    struct draft *draft;
    struct kernfs_node *node;
};

static long cgroup_step(__u32 index, struct cgroup_walk *walk)
{
    struct draft *draft = walk->draft;
    struct kernfs_node *node = walk->node;
    struct kernfs_node___6_1 *old = (void *)node;
    __u64 id = BPF_CORE_READ(node, id);
    __u32 *tree = bpf_map_lookup_elem(&cgroups, &id);
    if (tree && *tree == draft->record.tree)
        draft->record.flags &= ~RECORD_OUTSIDE;
    walk->node = bpf_core_field_exists(node->__parent) ? BPF_CORE_READ(node, __parent)
                                                       : BPF_CORE_READ(old, parent);
    __u32 at = draft->used;
    long size =
        bpf_probe_read_kernel_str(&draft->text[at & TEXT_MASK], 256, BPF_CORE_READ(node, name));
    if (!walk->node || size <= 0 || at > PATH_BYTES_MAX)
        return 1;
    draft->text[(at + size - 1) & TEXT_MASK] = '/';
    draft->record.names[0].walked = draft->used = at + size;
    return 0;
}

/* Reports the cgroup if it is not the one that the mark knows. `mover` is who put it there. */
__noinline int cgroup_note(struct mark *mark, __u64 node, __u32 mover)
{
    __u64 id = BPF_CORE_READ((struct kernfs_node *)node, id);
    if (!mark || mark->cgroup == id)
        return 0;
    struct draft *draft = draft_begin(mark, RECORD_CGROUP);
    if (!draft)
        return 0;
    mark->cgroup = id;
    draft->record.flags = RECORD_OUTSIDE;
    draft->record.number = mover;
    struct cgroup_walk walk = {draft, (void *)node};
    bpf_loop(CGROUP_LEVELS_MAX, cgroup_step, &walk, 0);
    draft_send(draft, mark, IMPORTANT);
    return 0;
}

SEC("tp_btf/cgroup_attach_task")
int cgroup_move(__u64 *arguments)
{
    struct cgroup *cgroup = (void *)hook_argument(arguments, 0);
    __u32 tgid = BPF_CORE_READ((struct task_struct *)hook_argument(arguments, 2), tgid);
    struct mark *mark = mark_of(tgid);
    struct mark *mover = current_mark();
    if (mark && BPF_CORE_READ(cgroup, root, hierarchy_id) == 0)
        cgroup_note(mark, (__u64)BPF_CORE_READ(cgroup, kn), mover ? mover->pid : 0);
    return 0;
}
