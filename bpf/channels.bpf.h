/*
 * A channel is what takes data from one process to another: a file, a pipe, or one direction of a
 * Unix socket or a pseudo-terminal. Its writer and its reader must compute the same id for it.
 *
 * One direction of a Unix socket has the id of the receiving end's inode. But that end has no inode
 * until it is accepted, and a datagram may go to any receiver. Such data gets a made-up id, called
 * a mailbox: one for each connection that waits to be accepted, and one for all of a tree's
 * datagrams.
 */
#pragma once

#include "path.bpf.h"
#include "remote.bpf.h"

#define DEVICE(major, minor) ((major) << 20 | (minor))
#define OWN_TERMINAL DEVICE(5, 0)
#define TERMINAL_MASTER DEVICE(5, 2)
#define FIRST_TERMINAL_SLAVE DEVICE(136, 0)
#define PAST_TERMINAL_SLAVES DEVICE(144, 0)

enum channel_route { BY_INODE, BY_MAILBOX };

struct channel {
    struct inode *inode; /* describes it; NULL if there is no channel by that route */
    struct record_file_id id;
    bool has_mailbox; /* the data may go by that route too */
};

static __always_inline void channel_set(struct channel *self, struct inode *inode)
{
    self->inode = inode;
    if (inode)
        inode_identify(inode, &self->id);
}

/* For a channel with no inode number of its own. The hash also hides the kernel's addresses. */
static __always_inline void channel_rename(struct channel *self, __u64 one, __u64 other)
{
    self->id.inode = mix(mix(fingerprint_seed, one), other) >> 16;
}

static __always_inline void channel_of_socket(struct channel *self, __u32 tree, struct file *file,
                                              bool writing, __u32 route)
{
    struct sock *sock = sock_of(file);
    if (!sock || BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX)
        return;
    struct unix_sock *end = (void *)sock;
    struct sock *receiver = writing ? BPF_CORE_READ(end, peer) : sock;
    bool is_for_datagrams = BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM;
    if (route == BY_INODE) {
        channel_set(self, BPF_CORE_READ(receiver, sk_socket, file, f_inode));
        self->has_mailbox = writing ? !self->inode || is_for_datagrams : !!BPF_CORE_READ(end, addr);
        return;
    }

    channel_set(self, LOAD(file->f_inode));
    if (is_for_datagrams) {
        channel_rename(self, 0, tree);
        return;
    }
    /* The kernel soon reuses an address, so the pid that connected is part of the id. */
    channel_rename(self, (__u64)receiver, BPF_CORE_READ(receiver, sk_peer_pid, numbers[0].nr));
}

static __always_inline void channel_of_device(struct channel *self, struct file *file, bool writing)
{
    __u32 device = BPF_CORE_READ(file, f_inode, i_rdev);
    bool is_master = device == TERMINAL_MASTER;
    if (!is_master && device != OWN_TERMINAL &&
        (device < FIRST_TERMINAL_SLAVE || device >= PAST_TERMINAL_SLAVES))
        return;
    struct tty_file_private *opened = BPF_CORE_READ(file, private_data);
    struct tty_struct *own = BPF_CORE_READ(opened, tty);
    struct tty_struct *other = BPF_CORE_READ(own, link);
    if (!other)
        return;

    /*
     * A terminal's number and address are soon reused, so its time of creation is part of the id.
     */
    struct tty_struct *slave = is_master ? other : own;
    struct dentry *entry = BPF_CORE_READ(slave, driver_data);
    channel_set(self, BPF_CORE_READ(entry, d_inode));
    if (self->inode)
        channel_rename(self, (__u64)(writing ? other : own), inode_changed(self->inode));
}

/* Not inlined, since its caller's frame is on a path that nearly fills the stack on 6.1. */
__noinline int channel_find(struct channel *self, __u32 tree, __u64 file_address, __u32 writing,
                            __u32 route)
{
    if (!self)
        return 0;
    struct file *file = (void *)file_address;
    struct inode *inode = LOAD(file->f_inode);
    __u32 type = LOAD(inode->i_mode) & S_IFMT;
    if (type == S_IFREG || type == S_IFIFO)
        channel_set(self, inode);
    else if (type == S_IFSOCK)
        channel_of_socket(self, tree, file, writing, route);
    else if (type == S_IFCHR)
        channel_of_device(self, file, writing);
    return 0;
}
