/*
 * Holding datagrams. Nothing would send a dropped one again, so it goes whole to the monitor, which
 * sends it once it may pass. The later datagrams of that process take the same way until the
 * monitor has caught up, so that they stay in order.
 */
#pragma once

#include "packet.bpf.h"

#define HASHED_WORDS 32
#define UDP_HEADER_BYTES 8
/* Nested cgroups may both have this program. The first gives the packet this priority. */
#define PRIORITY_OF_HELD 0x51de1167

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, DATAGRAM_RING_BYTES);
} datagram_ring SEC(".maps");

/* Copies the bytes from `start` on, if there are between 1 and `room` of them. */
static __always_inline __u32 copy_rest(struct __sk_buff *packet, __u32 start, void *to, __u32 room)
{
    /* The barriers keep the bounds on the register that is passed, as older verifiers need. */
    __u64 last = packet->len - start - 1;
    barrier_var(last);
    if (last >= room)
        return 0;
    barrier_var(last);
    return bpf_skb_load_bytes(packet, start, to, last + 1) ? 0 : last + 1;
}

/* Fills in where the datagram goes. Returns the place at which its own bytes start. */
static __always_inline __u32 read_headers(struct __sk_buff *packet, struct record_remote *to)
{
    __u32 start = read_ip_header(packet, to);
    if (to->protocol != IPPROTO_UDP)
        return start;
    __u16 port = 0;
    bpf_skb_load_bytes(packet, start + 2, &port, sizeof port);
    to->port = bpf_ntohs(port);
    return start + UDP_HEADER_BYTES;
}

/* Copies a DNS query into the buffer, and returns a hash of its start. */
static __always_inline __u64 read_query(struct __sk_buff *packet, __u32 start,
                                        struct event_buffer *buffer)
{
    __u64 *words = word_at(buffer->text);
    for (int i = 0; i < HASHED_WORDS; i++)
        words[i] = 0;
    buffer->used = copy_rest(packet, start, buffer->text, QUERY_BYTES_MAX);

    /* A resolver that tries again sends the same question with another id. */
    __u64 hash = mix(fingerprint_seed, words[0] >> 16);
    for (int i = 1; i < HASHED_WORDS; i++)
        hash = mix(hash, words[i]);
    return hash;
}

static __always_inline void describe_source(struct __sk_buff *packet, __u32 start,
                                            struct held_datagram *held)
{
    __builtin_memset(held->source, 0, sizeof held->source);
    if (held->record.hold.remote.family == AF_INET)
        bpf_skb_load_bytes(packet, 12, held->source, 4);
    else
        bpf_skb_load_bytes(packet, 8, held->source, 16);
    held->source_port = 0;
    if (held->record.hold.remote.protocol == IPPROTO_UDP)
        bpf_skb_load_bytes(packet, start - UDP_HEADER_BYTES, &held->source_port, 2);
    struct task_struct *task = (void *)bpf_get_current_task();
    held->network = BPF_CORE_READ(task, nsproxy, net_ns, ns.inum);
}

/* `room` must be a constant. */
static __always_inline bool hand_over_in(struct __sk_buff *packet, __u32 start, __u32 room,
                                         struct task_state *task_state, const struct record *record)
{
    struct held_datagram *held = bpf_ringbuf_reserve(&datagram_ring, sizeof *held + room, 0);
    if (!held)
        return false;
    held->record = *record;
    held->serial = __sync_fetch_and_add(&task_state->datagrams_held, 1) + 1;
    held->segment_size = packet->gso_size;
    held->size = copy_rest(packet, start, held + 1, room);
    describe_source(packet, start, held);
    bpf_ringbuf_submit(held, 0);
    packet->priority = PRIORITY_OF_HELD;
    return true;
}

static __always_inline bool hand_over(struct __sk_buff *packet, __u32 start,
                                      struct task_state *task_state, const struct record *record)
{
    __u32 size = packet->len - start;
    if (size <= 256)
        return hand_over_in(packet, start, 256, task_state, record);
    if (size <= 2048)
        return hand_over_in(packet, start, 2048, task_state, record);
    return hand_over_in(packet, start, 65536, task_state, record);
}

static __always_inline void ask_about_place(struct task_state *task_state,
                                            struct event_buffer *buffer)
{
    __u64 place = buffer->record.hold.ticket.place;
    __u64 now = bpf_ktime_get_boot_ns();
    __u64 *asked = bpf_map_lookup_elem(&verdicts, &place);
    if (asked && (*asked <= VERDICT_PASSES || now - *asked < PATIENCE_NS))
        return;

    /* An answer that has come meanwhile must not be overwritten by this. */
    if (!asked)
        bpf_map_update_elem(&verdicts, &place, &now, BPF_NOEXIST);
    else
        *asked = now;
    if (!buffer_put(buffer, URGENT))
        count_lost(task_state, 1);
}

static __always_inline int judge_datagram(struct __sk_buff *packet, struct task_state *task_state,
                                          struct event_buffer *buffer, bool is_behind)
{
    struct record_hold *hold = &buffer->record.hold;
    __u32 start = read_headers(packet, &hold->remote);
    hold_describe(&buffer->record, task_state, HOLD_DATAGRAM);

    /* Where a query goes depends on the name in it. */
    __u64 query = hold->remote.port == DNS_PORT ? read_query(packet, start, buffer) : 0;
    __u64 place = place_of(mix(hold->ticket.stamp, query), &hold->remote);
    __u64 *known = bpf_map_lookup_elem(&verdicts, &place);
    __u64 verdict = !guard_must_ask(task_state) ? VERDICT_PASSES : known ? *known : ~0ULL;
    if (verdict == VERDICT_REFUSES)
        return PACKET_REFUSED;
    if (verdict == VERDICT_PASSES && !is_behind)
        return PACKET_PASSES;
    if (nobody_answers())
        return verdict == VERDICT_PASSES || guard_fails_open(task_state) ? PACKET_PASSES
                                                                         : PACKET_REFUSED;

    hold->ticket.place = verdict == VERDICT_PASSES ? 0 : place;
    if (!hand_over(packet, start, task_state, &buffer->record))
        return verdict == VERDICT_PASSES ? PACKET_PASSES : PACKET_REFUSED;
    if (verdict != VERDICT_PASSES)
        ask_about_place(task_state, buffer);
    return PACKET_DROPPED_QUIETLY;
}

static __always_inline int guard_datagram(struct __sk_buff *packet, __u64 sock)
{
    struct task_state *task_state = sender_if_guarded();
    if (!task_state)
        return PACKET_PASSES;
    if (packet->priority == PRIORITY_OF_HELD)
        return PACKET_DROPPED_QUIETLY;
    bool is_behind = task_state->datagrams_held != task_state->datagrams_settled;
    if (!is_behind && !guard_must_ask(task_state))
        return PACKET_PASSES;

    struct event_buffer *buffer = buffer_begin(task_state, RECORD_HOLD);
    if (!buffer)
        return PACKET_REFUSED;
    buffer->record.hold.remote.socket = socket_id((void *)sock);
    int outcome = judge_datagram(packet, task_state, buffer, is_behind);
    buffer_release(buffer);
    return outcome;
}
