/* Which processes are watched. Every program asks this first and leaves all others alone. */
#pragma once

#include "kernel_types.h"
#include "records.h"

/* A watched process. Its children inherit the mark, wherever they go. */
struct mark {
    __u32 tree;
    __u32 pid;
    __u64 image;   /* new at each fork and exec */
    __u64 stain;   /* see flow.bpf.h */
    __u64 repeats; /* head of this image's list in `repeats` */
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
