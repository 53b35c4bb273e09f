/* The files that the kernel knows to be secrets, and the programs that may read them. */
#pragma once

#include "path.bpf.h"

/*
 * The secret files that existed when a run began. They are keyed by inode, so one is recognised
 * under any name.
 */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SECRET_FILES_MAX);
    __type(key, struct record_file_id); /* without its generation */
    __type(value, __u32);               /* as for the hint of a path */
} secret_files SEC(".maps");

/* How many the sensor has ever added, by which it knows when old ones may have been dropped. */
__u64 secret_files_learnt;

/* Set for the low bits of each inode number that was ever in that table. */
__u8 secret_inodes[PREFILTER_SLOTS];

static __always_inline __u32 *secret_file(const struct record_file_id *id)
{
    struct record_file_id key = {id->inode, id->device};
    return secret_inodes[id->inode % PREFILTER_SLOTS] ? bpf_map_lookup_elem(&secret_files, &key)
                                                      : NULL;
}

/* In a strict tree the lsm back end refuses a secret to all but its readers. */
static __always_inline bool refuses_reads(const struct task_state *task_state)
{
    return with_lsm && tree_of(task_state)->guard >= GUARD_STRICT;
}

/* Executables, with the bits of the secrets that they may read. An interpreter has READS_BY_SCRIPT.
 */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct record_file_id); /* `generation` holds the tree's number */
    __type(value, __u32);
} readers SEC(".maps");

/* The secrets that a program which has just been executed may read. */
__noinline int rights_of(struct task_state *task_state, __u64 inode_address, __u64 argv)
{
    struct inode *inode = (void *)inode_address;
    if (!task_state)
        return 0;
    struct record_file_id id = {BPF_CORE_READ(inode, i_ino), device_of(inode), task_state->tree};
    __u32 *rights = bpf_map_lookup_elem(&readers, &id);
    if (!rights || inode_changed(inode) >= tree_of(task_state)->strict_since)
        return 0;
    if (*rights != READS_BY_SCRIPT)
        return *rights;
    struct secret_hint hint = {8 * (1 + HINT_BYTES), HINT_SCRIPT};
    long first = bpf_probe_read_user_str(hint.text, HINT_BYTES, (void *)argv);
    bpf_probe_read_user_str(hint.text, HINT_BYTES, (void *)argv + first);
    return hint_bits(&hint);
}
