/*
 * Reporting the reads and writes that could carry a secret, and no others.
 *
 * Opening what may be a secret adds to the process's stain. Writing copies the stain to the pipe,
 * socket or file, and reading copies it on. Each step that changes a stain is one record, in causal
 * order, and from these the correlator works out where a real secret went.
 *
 * A stain's low half has a bit for each such open, and these are reused. Its high half is the
 * number of the latest, so that a new secret changes even a stain that has all the bits.
 */
#pragma once

#include "dedup.bpf.h"
#include "path.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, struct record_file_id);
    __type(value, __u64);
} stains SEC(".maps");

__u64 stains_made;

/* Set by the sensor for what holds a real secret, which stays stained if the table drops it. */
__u8 lasting_stains[LASTING_BITS / 8];

static __always_inline __u64 stain_union(__u64 one, __u64 other)
{
    return (one > other ? one : other) | (__u32)(one | other);
}

static __always_inline void stain_process(struct mark *mark)
{
    __u64 number = __sync_fetch_and_add(&stains_made, 1);
    mark->stain = stain_union(mark->stain, number << 32 | 1U << (number & 31));
    tree_of(mark)->stained = 1;
}

static __always_inline __u64 stain_of(const struct mark *mark, const struct record_file_id *id)
{
    if (!tree_of(mark)->stained)
        return 0;
    __u64 *stain = bpf_map_lookup_elem(&stains, id);
    if (stain)
        return *stain;
    __u32 bit = lasting_bit(id);
    /* Its own is lost, so it counts as the latest. */
    return lasting_stains[bit / 8] & 1 << bit % 8 ? stains_made << 32 | 1U << (bit & 31) : 0;
}

static __always_inline void stain_object(const struct mark *mark, const struct record_file_id *id)
{
    __u64 stain = stain_union(stain_of(mark, id), mark->stain);
    bpf_map_update_elem(&stains, id, &stain, BPF_ANY);
}

static __always_inline __u64 file_id_hash(const struct record_file_id *id)
{
    return mix(mix(fold_seed, id->inode), (__u64)id->device << 32 | id->generation);
}

/* The inode that stands for data in transit, or NULL if `file` carries none between processes. */
static __always_inline struct inode *channel_of(struct file *file, bool writing)
{
    struct inode *inode = LOAD(file->f_inode);
    __u32 type = LOAD(inode->i_mode) & S_IFMT;
    if (type != S_IFSOCK)
        return type == S_IFREG || type == S_IFIFO ? inode : NULL;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *sock = BPF_CORE_READ(socket, sk);
    if (BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX)
        return NULL;
    /* Each direction of a Unix socket goes by the inode of the end that receives. */
    struct unix_sock *end = (void *)sock;
    return writing ? BPF_CORE_READ(end, peer, sk_socket, file, f_inode) : inode;
}

/* Call before a write, and after a read, so that the two records come in that order. */
__noinline int flow_note(struct mark *mark, __u64 file_address, __u32 writing)
{
    struct file *file = (void *)file_address;
    if (!mark || !file)
        return 0;
    struct inode *inode = channel_of(file, writing);
    if (!inode)
        return 0;
    struct record_file_id id;
    inode_identify(inode, &id);
    __u64 stain = writing ? mark->stain : stain_of(mark, &id);
    __u8 kind = writing ? RECORD_WRITE : RECORD_READ;
    __u64 print = fingerprint(mark, kind, mix(file_id_hash(&id), stain));
    if (!stain || *seen_slot(print) == print)
        return 0;

    struct draft *draft = draft_begin(mark, kind);
    if (draft) {
        draft->record.flags = writing ? RECORD_STAINED : 0;
        record_describe_inode(&draft->record, inode);
        if ((draft->record.file.mode & S_IFMT) == S_IFREG)
            draft_add_path(draft, 0, &file->f_path);
        if (draft_send(draft, mark, IMPORTANT))
            *seen_slot(print) = print;
    }
    if (writing)
        stain_object(mark, &id);
    else
        mark->stain = stain_union(mark->stain, stain);
    return 0;
}
