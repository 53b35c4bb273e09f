/*
 * The guard's programs for a cgroup, which do the holding back. Programs whose names start with
 * packets_ belong here. They may stay attached after the sensor has gone, so that a stream which
 * was refused never passes.
 */
#pragma once

#include "guard_datagrams.bpf.h"

#define TCP_FLAG_SYN 0x02
#define TCP_FLAG_ACK 0x10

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

static __always_inline bool has_newer_source(const struct hold *hold)
{
    struct object_taint *source =
        hold->source.inode ? bpf_map_lookup_elem(&taints, &hold->source) : NULL;
    return source && taint_union(source->taint, hold->source_taint) != hold->source_taint;
}

/* TCP offers a held packet again and again, which is the clock for this. */
static __always_inline void ask_again_if_due(struct record *question)
{
    __u64 now = bpf_ktime_get_boot_ns();
    if (now - question->time < PATIENCE_NS)
        return;
    question->time = now;
    question->flags |= RECORD_ASKED_AGAIN;
    ring_put(question, sizeof *question, URGENT);
}

static __always_inline int guard_stream_packet(struct __sk_buff *packet, __u64 sock)
{
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold)
        return PACKET_PASSES;
    __u64 socket = socket_id((void *)sock); /* 0 once its descriptor is closed */
    if ((socket && socket != hold->socket) || !carries_data(packet))
        return PACKET_PASSES;
    if (hold->is_refused)
        return PACKET_REFUSED;
    if (hold->answered == hold->question.hold_serial)
        return socket && has_newer_source(hold) ? PACKET_REFUSED : PACKET_PASSES;

    /* TCP gives up on a stream in seconds if it is dropped quietly, and else only after minutes. */
    if (nobody_answers())
        return hold->fails_closed ? PACKET_DROPPED_QUIETLY : PACKET_PASSES;
    ask_again_if_due(&hold->question);
    return PACKET_REFUSED;
}

SEC("cgroup_skb/egress")
int packets_out(struct __sk_buff *packet)
{
    __u64 sock = as_number(packet->sk);
    if (is_datagram_type(BPF_CORE_READ((struct sock *)sock, sk_type)))
        return guard_datagram(packet, sock);
    return guard_stream_packet(packet, sock);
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
    if (place_passes(place))
        return 1;

    __u64 sock = as_number(call->sk);
    hold_prepare(task_state, sock);
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold)
        return 0;
    hold->question.hold.remote = *to;
    hold->question.hold.remote.socket = hold->socket;
    hold->question.hold.ticket.place = place;
    hold_ask(task_state, hold, sock, HOLD_CONNECTION);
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
