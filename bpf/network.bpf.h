/* Connections and sent data, as both back ends report them. */
#pragma once

#include "fold.bpf.h"

/* Holds a sockaddr_in or a sockaddr_in6. */
struct socket_address {
    __u16 family;
    __u16 port;
    __u8 v4[4];
    __u8 v6[16];
};

/* One connect or send, as the back end saw it return. */
struct socket_call {
    __u64 sock;
    __s64 result;
    struct socket_address named; /* all zero if the call named no address */
    __u32 flags;
    __u32 kind;
};

static __always_inline __u8 outcome_of(long result)
{
    if (result == -EACCES || result == -EPERM)
        return RECORD_DENIED;
    return result < 0 ? RECORD_ATTEMPTED : RECORD_DONE;
}

/* The socket's own peer is the truth, except that a datagram goes where its call says. */
static __always_inline bool find_remote(const struct socket_call *call, struct record *record)
{
    struct sock *sock = (void *)call->sock;
    __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
    if (family != AF_INET && family != AF_INET6)
        return false;
    record->remote.protocol = BPF_CORE_READ(sock, sk_protocol);
    __u16 port = BPF_CORE_READ(sock, __sk_common.skc_dport);
    bool datagram = call->kind == RECORD_SEND && BPF_CORE_READ(sock, sk_type) != SOCK_STREAM;
    bool named = call->named.family || call->named.port;
    bool failed = call->result < 0 && call->result != -EINPROGRESS;

    if (named && (datagram || failed || !port)) {
        /* An IPv4 socket takes AF_UNSPEC for AF_INET. */
        family = call->named.family == AF_INET6 ? AF_INET6 : AF_INET;
        port = call->named.port;
        record->flags |= call->flags;
        if (family == AF_INET6)
            __builtin_memcpy(record->remote.address, call->named.v6, 16);
        else
            __builtin_memcpy(record->remote.address, call->named.v4, 4);
    } else if (family == AF_INET6) {
        bpf_core_read(record->remote.address, 16, &sock->__sk_common.skc_v6_daddr);
    } else {
        bpf_core_read(record->remote.address, 4, &sock->__sk_common.skc_daddr);
    }
    record->remote.family = family;
    record->remote.port = bpf_ntohs(port);
    return true;
}

__noinline int network_note(struct mark *mark, const struct socket_call *call)
{
    if (!mark || !call)
        return 0;
    bool sending = call->kind == RECORD_SEND;
    /* Connecting to AF_UNSPEC hangs up, and connecting again only asks how the first try went. */
    if (sending ? call->result <= 0
                : !call->named.family || call->result == -EALREADY || call->result == -EISCONN)
        return 0;
    struct record record;
    record_init(&record, mark, call->kind);
    if (!find_remote(call, &record))
        return 0;
    record.outcome = outcome_of(call->result);
    if (!sending)
        return record_send(&record, mark, IMPORTANT);

    record.bytes = call->result;
    const __u64 *address = (const __u64 *)record.remote.address;
    __u64 remote = mix(mix(mix(fold_seed, address[0]), address[1]), record.remote.port);
    __u64 print =
        fingerprint(mark, RECORD_SEND, mix(mix(remote, record.remote.protocol), mark->stain));
    if (fold_absorb(print, record.bytes))
        return 0;
    struct draft *draft = draft_begin(mark, RECORD_SEND);
    if (draft) {
        draft->record = record;
        fold_send(draft, mark, print, IMPORTANT);
    }
    return 0;
}
