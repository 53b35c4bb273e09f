/* What the guard's programs for a cgroup know of a packet and its sender. */
#pragma once

#include "guard.bpf.h"

/* What a program for packets may return. */
enum { PACKET_REFUSED, PACKET_PASSES, PACKET_DROPPED_QUIETLY };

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
