/* Connections and sent data, as both back ends report them. */
#pragma once

#include "contain.bpf.h"
#include "flow.bpf.h"

#define UNIX_PATH_BYTES 108
#define DNS_PORT 53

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

/* A function of its own, so that what it keeps on the stack is gone when the record is sent. */
__noinline int follow_connection(struct task_state *task_state, const struct socket_call *call,
                                 const struct record *record)
{
    if (!task_state || !call || !record)
        return 0;
    struct secret_hint hint = {8 * (1 + 16), HINT_ADDRESS};
    __builtin_memcpy(hint.text, record->traffic.remote.address, 16);
    if (call->kind == RECORD_CONNECT && bpf_map_lookup_elem(&secret_hints, &hint))
        taint_process(task_state);
    task_state->networked = 1;
    /* What a server sends names no host. */
    struct connection connection = {task_state->tree, task_state->pid,
                                    call->kind == RECORD_CONNECT ? 0 : 1ULL << 32,
                                    record->traffic.remote};
    __u64 sock = call->sock;
    if (record->traffic.remote.protocol != IPPROTO_TCP ||
        (call->result < 0 && call->result != -EINPROGRESS))
        return 0;
    if (bpf_map_update_elem(&connections, &sock, &connection, BPF_ANY))
        count_lost(task_state, 1);

    /* One that was refused at once has closed already, and nothing else would remove it. */
    if (BPF_CORE_READ((struct sock *)sock, __sk_common.skc_state) == TCP_CLOSE)
        bpf_map_delete_elem(&connections, &sock);
    return 0;
}

__noinline int network_note_send(struct task_state *task_state, const struct socket_call *call)
{
    if (!task_state || !call || call->result <= 0)
        return 0;
    struct record record;
    record_init(&record, task_state, RECORD_SEND);
    if (!find_remote(call, &record.traffic.remote, &record.flags))
        return 0;
    const __u64 *address = (const __u64 *)record.traffic.remote.address;
    __u64 remote =
        mix(mix(mix(fingerprint_seed, address[0]), address[1]), record.traffic.remote.port);
    __u64 sock = call->sock;
    struct connection *connection = record.traffic.remote.port == DNS_PORT
                                        ? bpf_map_lookup_elem(&queries, &sock)
                                        : bpf_map_lookup_elem(&connections, &sock);
    record.traffic.sent = call->result;
    /* A send after a new name may go to a new host. */
    return dedup_note(task_state, &record,
                      mix(mix(mix(remote, record.traffic.remote.socket), task_state->taint),
                          connection ? connection->samples : 0));
}

__noinline int network_note_link(struct task_state *task_state, const struct socket_call *call)
{
    if (!task_state || !call)
        return 0;
    /* Connecting to AF_UNSPEC hangs up, and connecting again only asks how the first try went. */
    if (call->kind == RECORD_CONNECT
            ? !call->named.family || call->result == -EALREADY || call->result == -EISCONN
            : call->result < 0)
        return 0;
    struct record record;
    record_init(&record, task_state, call->kind);
    if (!find_remote(call, &record.traffic.remote, &record.flags))
        return 0;
    record.outcome = outcome_of(call->result);
    if (call->kind != RECORD_LISTEN)
        follow_connection(task_state, call, &record);
    else if (containing)
        allow_own_server(record.traffic.remote.port);
    return record_send(&record, task_state, call->kind == RECORD_ACCEPT ? ROUTINE : IMPORTANT);
}

/* Two functions, because all the frames of one chain of calls must fit in 512 bytes of stack. */
static __always_inline int network_note(struct task_state *task_state,
                                        const struct socket_call *call)
{
    return call->kind == RECORD_SEND ? network_note_send(task_state, call)
                                     : network_note_link(task_state, call);
}

/* A connection to a Unix socket. `typed` is the caller's sockaddr_un, or the kernel's copy of it.
 */
__noinline int network_note_local(struct task_state *task_state, __u64 sock_address, __s64 result,
                                  __u64 typed)
{
    if (!task_state || outcome_of(result) == RECORD_ATTEMPTED)
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_CONNECT);
    if (!buffer)
        return 0;
    struct unix_sock *peer = (void *)BPF_CORE_READ((struct unix_sock *)sock_address, peer);
    struct pid *listener = BPF_CORE_READ((struct sock *)sock_address, sk_peer_pid);
    __u32 tgid = BPF_CORE_READ(listener, numbers[0].nr);
    struct task_state *other = task_state_of(tgid);
    buffer->record.outcome = outcome_of(result);
    buffer->record.traffic.remote.family = AF_UNIX;
    buffer->record.flags = other && other->tree == task_state->tree ? 0 : RECORD_OUTSIDE;
    if (other && other->tree != task_state->tree)
        buffer->record.flags |= RECORD_PEER_WATCHED;
    if (result < 0) {
        void *path = (void *)typed + sizeof(__u16);
        long size = with_lsm ? bpf_probe_read_kernel_str(buffer->text, UNIX_PATH_BYTES, path)
                             : bpf_probe_read_user_str(buffer->text, UNIX_PATH_BYTES, path);
        buffer_took_string(buffer, 0, size);
        buffer->record.flags |= RECORD_UNVERIFIED;
    } else if (BPF_CORE_READ(peer, path.dentry)) {
        buffer_add_path(buffer, 0, &peer->path);
    } else { /* an abstract name, which starts with a NUL */
        void *name =
            (void *)BPF_CORE_READ(peer, addr) + bpf_core_field_offset(struct unix_address, name);
        buffer->text[0] = '@';
        buffer_took_string(
            buffer, 0, 1 + bpf_probe_read_kernel_str(buffer->text + 1, UNIX_PATH_BYTES, name + 3));
    }
    buffer_send(buffer, task_state, IMPORTANT);
    return 0;
}

SEC("tp_btf/inet_sock_set_state")
int network_close(__u64 *arguments)
{
    __u64 sock = (int)arguments[2] == TCP_CLOSE ? hook_argument(arguments, 0) : 0;
    struct connection *connection = sock ? bpf_map_lookup_elem(&connections, &sock) : NULL;
    if (!connection)
        return 0;
    struct task_state owner = {.tree = connection->tree, .pid = connection->pid};
    struct record record;
    record_init(&record, &owner, RECORD_CLOSE);
    record.traffic.remote = connection->remote;
    /* The count takes in the peer's FIN. */
    struct tcp_sock *tcp = (void *)sock;
    bool finished = BPF_CORE_READ((struct sock *)sock, __sk_common.skc_flags) & (1 << SOCK_DONE);
    record.traffic.received = BPF_CORE_READ(tcp, bytes_received);
    record.traffic.received -= finished && record.traffic.received;
    record.traffic.sent = BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans);
    if (record.traffic.remote.protocol == IPPROTO_TCP)
        record_send(&record, &owner, ROUTINE);
    bpf_map_delete_elem(&connections, &sock);
    return 0;
}
