/*
 * Reporting the reads and writes that could carry a secret, and no others.
 *
 * Opening what may be a secret adds to the process's taint. Writing copies the taint to the pipe,
 * socket or file, and reading copies it on. Each step that changes a taint is one record, in causal
 * order, and from these the correlator works out where a real secret went.
 *
 * A taint's low half has a bit for each such open, and these are reused. Its high half is the
 * number of the latest, so that a new secret changes even a taint that has all the bits.
 */
#pragma once

#include "dedup.bpf.h"
#include "path.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, struct record_file_id);
    __type(value, __u64);
} taints SEC(".maps");

__u64 taints_made;

/* Set by the sensor for what holds a real secret, which stays tainted if the table drops it. */
__u8 pinned_taints[PINNED_TAINT_BITS / 8];

static __always_inline __u64 taint_union(__u64 one, __u64 other)
{
    return (one > other ? one : other) | (__u32)(one | other);
}

static __always_inline void taint_process(struct task_state *task_state)
{
    __u64 number = __sync_fetch_and_add(&taints_made, 1);
    task_state->taint = taint_union(task_state->taint, number << 32 | 1U << (number & 31));
    tree_of(task_state)->tainted = 1;
}

static __always_inline __u64 taint_of(const struct task_state *task_state,
                                      const struct record_file_id *id)
{
    if (!tree_of(task_state)->tainted)
        return 0;
    __u64 *taint = bpf_map_lookup_elem(&taints, id);
    if (taint)
        return *taint;
    __u32 bit = pinned_taint_bit(id);
    /* Its own is lost, so it counts as the latest. */
    return pinned_taints[bit / 8] & 1 << bit % 8 ? taints_made << 32 | 1U << (bit & 31) : 0;
}

static __always_inline void taint_object(const struct task_state *task_state,
                                         const struct record_file_id *id)
{
    __u64 taint = taint_union(taint_of(task_state, id), task_state->taint);
    bpf_map_update_elem(&taints, id, &taint, BPF_ANY);
}

static __always_inline __u64 file_id_hash(const struct record_file_id *id)
{
    return mix(mix(fingerprint_seed, id->inode), (__u64)id->device << 32 | id->generation);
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
__noinline int flow_note(struct task_state *task_state, __u64 file_address, __u32 writing)
{
    struct file *file = (void *)file_address;
    if (!task_state || !file)
        return 0;
    struct inode *inode = channel_of(file, writing);
    if (!inode)
        return 0;
    struct record_file_id id;
    inode_identify(inode, &id);
    __u64 taint = writing ? task_state->taint : taint_of(task_state, &id);
    __u8 kind = writing ? RECORD_WRITE : RECORD_READ;
    __u64 fingerprint = fingerprint_of(task_state, kind, mix(file_id_hash(&id), taint));
    if (!taint || *seen_slot(fingerprint) == fingerprint)
        return 0;

    struct event_buffer *buffer = buffer_begin(task_state, kind);
    if (buffer) {
        buffer->record.flags = writing ? RECORD_TAINTED : 0;
        record_describe_inode(&buffer->record, inode);
        if ((buffer->record.file.mode & S_IFMT) == S_IFREG)
            buffer_add_path(buffer, 0, &file->f_path);
        if (buffer_send(buffer, task_state, IMPORTANT))
            *seen_slot(fingerprint) = fingerprint;
    }
    if (writing)
        taint_object(task_state, &id);
    else
        task_state->taint = taint_union(task_state->taint, taint);
    return 0;
}
