/* The other end of an internet socket. */
#pragma once

#include "dedup.bpf.h"
#include "path.bpf.h"

#define DNS_PORT 53
/* The `samples` of an accepted connection: more than any outgoing one reaches. */
#define SAMPLES_OF_SERVER (1ULL << 32)

/* Holds a sockaddr_in or a sockaddr_in6. */
struct socket_address {
    __u16 family;
    __u16 port;
    __u8 v4[4];
    __u8 v6[16];
};

/* One call on a socket, as the back end saw it return. */
struct socket_call {
    __u64 sock;
    __s64 result;
    struct socket_address named; /* all zero if the call named no address */
    __u32 flags;
    __u32 kind;
};

/* A socket's owner is kept because the task that is running when it closes may be anyone's. */
struct connection {
    __u32 tree;
    __u32 pid;
    __u64 samples;
    struct record_remote remote;
};

/* TCP sockets, until they close. One that finds no room counts as a lost event. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, struct connection);
} connections SEC(".maps");

/* Sockets that have sent a DNS query. Nothing tells when those for UDP close, so the oldest go. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u64);
    __type(value, struct connection);
} queries SEC(".maps");

static __always_inline struct sock *sock_of(struct file *file)
{
    struct inode *inode = file ? LOAD(file->f_inode) : NULL;
    if (!inode || (LOAD(inode->i_mode) & S_IFMT) != S_IFSOCK)
        return NULL;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    return BPF_CORE_READ(socket, sk);
}

static __always_inline __u64 socket_id(struct sock *sock)
{
    return BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
}

/*
 * The socket's own peer is the truth, except that a datagram goes where its call says. Returns
 * false unless it is an internet socket.
 */
static __always_inline bool find_remote(const struct socket_call *call,
                                        struct record_remote *remote, __u32 *flags)
{
    struct sock *sock = (void *)call->sock;
    __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
    if (family != AF_INET && family != AF_INET6)
        return false;
    remote->protocol = BPF_CORE_READ(sock, sk_protocol);
    remote->socket = socket_id(sock);
    __u16 port = BPF_CORE_READ(sock, __sk_common.skc_dport);
    bool datagram = call->kind == RECORD_SEND && BPF_CORE_READ(sock, sk_type) != SOCK_STREAM;
    bool named = call->named.family || call->named.port;
    bool failed = call->result < 0 && call->result != -EINPROGRESS;

    if (named && (datagram || failed || !port)) {
        /* An IPv4 socket takes AF_UNSPEC for AF_INET. */
        family = call->named.family == AF_INET6 ? AF_INET6 : AF_INET;
        port = call->named.port;
        *flags |= call->flags;
        if (family == AF_INET6)
            __builtin_memcpy(remote->address, call->named.v6, 16);
        else
            __builtin_memcpy(remote->address, call->named.v4, 4);
    } else if (call->kind == RECORD_LISTEN) {
        port = bpf_htons(BPF_CORE_READ(sock, __sk_common.skc_num));
        if (family == AF_INET6)
            bpf_core_read(remote->address, 16, &sock->__sk_common.skc_v6_rcv_saddr);
        else
            bpf_core_read(remote->address, 4, &sock->__sk_common.skc_rcv_saddr);
    } else if (family == AF_INET6) {
        bpf_core_read(remote->address, 16, &sock->__sk_common.skc_v6_daddr);
    } else {
        bpf_core_read(remote->address, 4, &sock->__sk_common.skc_daddr);
    }
    remote->family = family;
    remote->port = bpf_ntohs(port);
    return true;
}

/* The peer that a stream is connected to. */
__noinline int describe_peer(__u64 sock, struct record_remote *remote)
{
    struct socket_call call = {sock, .kind = RECORD_CONNECT};
    __u32 flags = 0;
    return remote && find_remote(&call, remote, &flags);
}

#define LOOPBACK_NET 127

static __always_inline bool is_loopback(const struct record_remote *remote)
{
    const __u32 *words = (const __u32 *)remote->address;
    if (remote->family == AF_INET)
        return remote->address[0] == LOOPBACK_NET;
    bool is_mapped = words[2] == bpf_htonl(0xffff) && remote->address[12] == LOOPBACK_NET;
    return !words[0] && !words[1] && (is_mapped || (!words[2] && words[3] == bpf_htonl(1)));
}

static __always_inline bool is_datagram_type(__u16 type)
{
    return type == SOCK_DGRAM || type == SOCK_RAW;
}
