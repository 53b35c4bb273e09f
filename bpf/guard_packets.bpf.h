/*
 * The guard's programs for a cgroup, which do the holding back. Programs whose names start with
 * packets_ belong here. They may stay attached after the sensor has gone, so that a stream which
 * was refused never passes.
 */
#pragma once

#include "guard.bpf.h"

#define HASHED_WORDS 32
#define TCP_FLAG_SYN 0x02
#define TCP_FLAG_ACK 0x10

/* What a program for packets may return. */
enum { PACKET_REFUSED, PACKET_PASSES, PACKET_DROPPED_QUIETLY };

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 512);
    __type(key, __u64);
    __type(value, struct held_datagram);
} held_datagrams SEC(".maps");

/*
 * The sender's task state if its tree is guarded. Valid only inside the sender's own system call.
 */
static __always_inline struct task_state *sender_if_guarded(void)
{
    struct task_state *task_state = current_task_state();
    struct guard_switch *state = task_state ? get_guard_switch() : NULL;
    return state && !state->is_off && tree_of(task_state)->guard != GUARD_OFF ? task_state : NULL;
}

/* The pointer as a plain number, since the verifier forbids arithmetic on the pointer itself. */
static __always_inline __u64 as_number(void *pointer)
{
    __u64 number = 0;
    bpf_probe_read_kernel(&number, sizeof number, &pointer);
    return number;
}

static __always_inline __u64 place_of(__u64 seed, const struct record_remote *remote)
{
    const __u64 *address = (const __u64 *)remote->address;
    return mix(mix(mix(seed, address[0]), address[1]), remote->port) | 1;
}

/* Fills in the address and the protocol. Returns the size of the IP header. */
static __always_inline __u32 read_ip_header(struct __sk_buff *packet, struct record_remote *to)
{
    __u8 first = 0;
    __u8 protocol = 0;
    bpf_skb_load_bytes(packet, 0, &first, 1);
    bool is_v4 = first >> 4 == 4;
    bpf_skb_load_bytes(packet, is_v4 ? 9 : 6, &protocol, 1);
    if (is_v4)
        bpf_skb_load_bytes(packet, 16, to->address, 4);
    else
        bpf_skb_load_bytes(packet, 24, to->address, 16);
    to->family = is_v4 ? AF_INET : AF_INET6;
    to->protocol = protocol;
    return is_v4 ? (first & 15) * 4 : 40;
}

/*
 * Whether the packet carries data or opens a connection. A held stream may still send ACKs and FIN.
 */
static __always_inline bool carries_data(struct __sk_buff *packet)
{
    struct record_remote to = {};
    __u32 start = read_ip_header(packet, &to);
    __u8 size_and_flags[2] = {};
    if (to.protocol != IPPROTO_TCP || bpf_skb_load_bytes(packet, start + 12, size_and_flags, 2))
        return true;
    return packet->len > start + (size_and_flags[0] >> 4) * 4 ||
           (size_and_flags[1] & (TCP_FLAG_SYN | TCP_FLAG_ACK)) == TCP_FLAG_SYN;
}

static __always_inline bool stream_is_held(__u64 sock)
{
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold)
        return false;
    __u64 socket = socket_id((void *)sock); /* 0 once its descriptor is closed */
    if (socket && socket != hold->socket)
        return false;
    if (hold->unanswered)
        return true;

    __u64 *taint =
        hold->source.inode && socket ? bpf_map_lookup_elem(&taints, &hold->source) : NULL;
    return taint && taint_union(*taint, hold->source_taint) != hold->source_taint;
}

/* Copies the datagram into the buffer, and returns a hash of its start. */
static __always_inline __u64 read_datagram(struct __sk_buff *packet, struct event_buffer *buffer)
{
    struct record_remote *to = &buffer->record.hold.remote;
    __u32 start = read_ip_header(packet, to);
    __u16 port = 0;
    if (to->protocol == IPPROTO_UDP) {
        bpf_skb_load_bytes(packet, start + 2, &port, sizeof port);
        start += 8;
    }
    to->port = bpf_ntohs(port);

    /* A resolver that tries again sends the same question with another id. */
    __u64 *words = word_at(buffer->text);
    for (int i = 0; i < HASHED_WORDS; i++)
        words[i] = 0;

    /* The barriers keep the bounds on the register that is passed, where older verifiers need them.
     */
    __u64 last = packet->len - start - 1;
    barrier_var(last);
    if (last < DATAGRAM_BYTES_MAX) {
        barrier_var(last);
        if (!bpf_skb_load_bytes(packet, start, buffer->text, last + 1))
            buffer->used = last + 1;
    }
    __u64 hash = mix(fingerprint_seed, to->port == DNS_PORT ? words[0] >> 16 : words[0]);
    for (int i = 1; i < HASHED_WORDS; i++)
        hash = mix(hash, words[i]);
    return hash;
}

static __always_inline int guard_datagram(struct __sk_buff *packet, __u64 sock)
{
    struct task_state *task_state = sender_if_guarded();
    if (!task_state || !guard_must_ask(task_state))
        return PACKET_PASSES;
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_HOLD);
    if (!buffer)
        return PACKET_REFUSED;

    /* Where a query goes depends on the name in it. */
    struct record_hold *hold = &buffer->record.hold;
    __u64 content = read_datagram(packet, buffer);
    __u64 sender = guard_stamp(task_state);
    hold->ticket.place =
        place_of(hold->remote.port == DNS_PORT ? mix(sender, content) : sender, &hold->remote);
    __u8 *passes = bpf_map_lookup_elem(&verdicts, &hold->ticket.place);
    if (passes) {
        buffer_release(buffer);
        return *passes ? PACKET_PASSES : PACKET_REFUSED;
    }

    /* Nested cgroups may both have these programs, so the same datagram may come here twice. */
    hold_describe(&buffer->record, task_state, HOLD_DATAGRAM);
    hold->remote.socket = socket_id((void *)sock);
    hold->ticket.key = mix(mix(hold->ticket.place, content), hold->remote.socket);
    buffer->record.datagram_bytes = buffer->used;
    if (bpf_map_update_elem(&held_datagrams, &hold->ticket.key, &buffer->record, BPF_NOEXIST)) {
        buffer_release(buffer);
        return PACKET_DROPPED_QUIETLY;
    }
    if (hold->remote.port != DNS_PORT)
        buffer->used = 0;
    buffer_send(buffer, task_state, URGENT);
    return PACKET_DROPPED_QUIETLY;
}

SEC("cgroup_skb/egress")
int packets_out(struct __sk_buff *packet)
{
    __u64 sock = as_number(packet->sk);
    if (is_datagram_type(BPF_CORE_READ((struct sock *)sock, sk_type)))
        return guard_datagram(packet, sock);
    return stream_is_held(sock) && carries_data(packet) ? PACKET_REFUSED : PACKET_PASSES;
}

/*
 * Ignores IP_RECVERR for a guarded process. With it, a held datagram would be reported to the
 * sender as an error, and glibc would give up its DNS query.
 */
SEC("cgroup/setsockopt")
int packets_option(struct bpf_sockopt *call)
{
    bool asks_for_errors = (call->level == IPPROTO_IP && call->optname == IP_RECVERR) ||
                           (call->level == IPPROTO_IPV6 && call->optname == IPV6_RECVERR);
    struct task_state *task_state = asks_for_errors ? sender_if_guarded() : NULL;

    /* -1 has the kernel skip the call, and 0 has it take the caller's own value. */
    call->optlen = task_state && guard_must_ask(task_state) ? -1 : 0;
    return 1;
}

/*
 * Refuses Multipath TCP, whose subflows are sockets that the guard doesn't know. Programs fall back
 * on plain TCP.
 */
SEC("cgroup/sock_create")
int packets_socket(struct bpf_sock *socket)
{
    if (socket->protocol != IPPROTO_MPTCP || !sender_if_guarded())
        return 1;
    bpf_set_retval(-EPROTONOSUPPORT);
    return 0;
}

/*
 * Holds a new connection in GUARD_CLOSED. TCP repeats a dropped SYN only after a second, so the
 * answer is remembered for each destination, and later connections don't wait.
 */
static __always_inline int guard_connect(struct bpf_sock_addr *call, struct record_remote *to)
{
    struct task_state *task_state = sender_if_guarded();
    if (!task_state || tree_of(task_state)->guard != GUARD_CLOSED || task_state->exempt ||
        call->type != SOCK_STREAM || is_loopback(to))
        return 1;
    to->port = bpf_ntohs(call->user_port);
    to->protocol = IPPROTO_TCP;
    __u64 place = place_of(mix(task_state->tree, tree_of(task_state)->closed_epoch), to);
    __u8 *passes = bpf_map_lookup_elem(&verdicts, &place);
    if (passes && *passes)
        return 1;

    __u64 sock = as_number(call->sk);
    hold_prepare(task_state, sock);
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold)
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_HOLD);
    if (buffer) {
        buffer->record.hold.remote = *to;
        buffer->record.hold.remote.socket = hold->socket;
        buffer->record.hold.ticket.place = place;
    }
    hold_ask(task_state, hold, sock, buffer);
    return 1;
}

SEC("cgroup/connect4")
int packets_connect4(struct bpf_sock_addr *call)
{
    struct record_remote to = {.family = AF_INET};
    *(__u32 *)to.address = call->user_ip4;
    return guard_connect(call, &to);
}

SEC("cgroup/connect6")
int packets_connect6(struct bpf_sock_addr *call)
{
    struct record_remote to = {.family = AF_INET6};
    __u32 *words = (__u32 *)to.address;
    words[0] = call->user_ip6[0];
    words[1] = call->user_ip6[1];
    words[2] = call->user_ip6[2];
    words[3] = call->user_ip6[3];
    return guard_connect(call, &to);
}
