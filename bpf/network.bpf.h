/* Connections and sent data, as both back ends report them. */
#pragma once

#include "flow.bpf.h"

#define UNIX_PATH_BYTES 108

/* FIN_WAIT1, FIN_WAIT2, LAST_ACK and CLOSING, a bit for each. */
#define TCP_STATES_AFTER_FIN (1 << 4 | 1 << 5 | 1 << 9 | 1 << 11)

/* A function of its own, so that what it keeps on the stack is gone when the record is sent. */
__noinline int follow_connection(struct task_state *task_state, const struct socket_call *call,
                                 const struct record *record)
{
    if (!task_state || !call || !record)
        return 0;
    struct secret_hint hint = {8 * (1 + 16), HINT_ADDRESS};
    __builtin_memcpy(hint.text, record->traffic.remote.address, 16);
    if (call->kind == RECORD_CONNECT && bpf_map_lookup_elem(&secret_hints, &hint))
        taint_process(task_state, TAINT_OF_KEY);
    task_state->networked = 1;
    /*
     * An accepted connection starts with its samples used up, because what a server sends names no
     * host.
     */
    struct connection connection = {task_state->tree, task_state->pid,
                                    call->kind == RECORD_CONNECT ? 0 : SAMPLES_OF_SERVER,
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
    /*
     * The count of samples is part of the subject, since a new name in the data may mean a new
     * host.
     */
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
    record_send(&record, task_state, call->kind == RECORD_ACCEPT ? ROUTINE : IMPORTANT);

    /* Counted afterwards, so that the sensor has read of each connection in a count it is given. */
    if (call->kind == RECORD_CONNECT && !task_state->exempt && !is_loopback(&record.traffic.remote))
        __sync_fetch_and_add(&tree_of(task_state)->connections, 1);
    return 0;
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
    buffer->record.traffic.remote.socket = socket_id((void *)sock_address);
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

    /*
     * A server of the same user outside the tree could pass data on, and the system's resolver
     * passes names on. The guard has to decide about both.
     */
    bool is_outside = result >= 0 && (buffer->record.flags & RECORD_OUTSIDE);
    bool is_resolver = buffer->maybe_secret & HINT_RESOLVES;
    __u32 server_user = BPF_CORE_READ((struct sock *)sock_address, sk_peer_cred, euid.val);
    buffer->record.traffic.server_user = server_user;
    buffer_send(buffer, task_state, IMPORTANT);
    if (!is_outside || (!is_resolver && server_user != current_user()))
        return 0;

    /* What such a program may do depends on the server, so it must ask again for each. */
    if (!is_resolver && task_state->asks)
        task_state->cleared = task_state->relays_cleared = 0;
    task_state->has_relay |= !is_resolver;
    guard_pause(task_state);
    return 0;
}

/*
 * The bytes sent, from the sequence numbers. TCP's own counter includes each retransmission of a
 * packet that the guard held.
 */
static __always_inline __u64 stream_bytes_sent(struct tcp_sock *tcp, int last_state, bool is_client)
{
    __u32 next = BPF_CORE_READ(tcp, snd_nxt);
    __u64 numbered = BPF_CORE_READ(tcp, bytes_acked) + (next - BPF_CORE_READ(tcp, snd_una));
    bool has_hung_up =
        (1 << last_state & TCP_STATES_AFTER_FIN) && next == BPF_CORE_READ(tcp, write_seq);
    __u64 syn_and_fin = is_client + has_hung_up;
    return numbered > syn_and_fin ? numbered - syn_and_fin : 0;
}

SEC("tp_btf/inet_sock_set_state")
int network_close(__u64 *arguments)
{
    __u64 sock = (int)arguments[2] == TCP_CLOSE ? hook_argument(arguments, 0) : 0;
    if (!sock)
        return 0;
    hold_forget(sock);
    struct connection *connection = bpf_map_lookup_elem(&connections, &sock);
    if (!connection)
        return 0;
    struct task_state owner = {.tree = connection->tree, .pid = connection->pid};
    struct record record;
    record_init(&record, &owner, RECORD_CLOSE);
    record.traffic.remote = connection->remote;
    /* The count of received bytes includes one for the peer's FIN. */
    struct tcp_sock *tcp = (void *)sock;
    bool finished = BPF_CORE_READ((struct sock *)sock, __sk_common.skc_flags) & (1 << SOCK_DONE);
    record.traffic.received = BPF_CORE_READ(tcp, bytes_received);
    record.traffic.received -= finished && record.traffic.received;
    record.traffic.sent =
        stream_bytes_sent(tcp, (int)arguments[1], connection->samples < SAMPLES_OF_SERVER);
    if (record.traffic.remote.protocol == IPPROTO_TCP)
        record_send(&record, &owner, ROUTINE);
    bpf_map_delete_elem(&connections, &sock);
    return 0;
}
