/* The ring buffer, which takes all records to user space. */
#pragma once

#include "task_state.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

const volatile __u64 ring_bytes;

enum urgency {
    ROUTINE,   /* leaves the last quarter of the ring free, so a flood can't push out the rest */
    IMPORTANT, /* leaves the last sixteenth free */
    VITAL,     /* it tells where a secret goes */
    URGENT,    /* a process waits for the answer */
};

static __always_inline __u64 ring_waiting(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

static __always_inline bool ring_has_room(__u64 waiting, enum urgency urgency)
{
    return urgency >= VITAL || waiting <= ring_bytes - ring_bytes / (urgency == ROUTINE ? 4 : 16);
}

/* The sensor drains on a timer, so it is woken only for a backlog, or as a small ring fills. */
static __always_inline __u64 ring_wakeup(__u64 waiting, __u64 size)
{
    __u64 level = ring_bytes / 8 < BACKLOG_BYTES ? ring_bytes / 8 : BACKLOG_BYTES;
    bool crosses = waiting <= level && waiting + size + BPF_RINGBUF_HDR_SZ > level;
    return crosses ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline bool ring_put(void *data, __u64 size, enum urgency urgency)
{
    __u64 waiting = ring_waiting();
    __u64 wakeup = urgency == URGENT ? BPF_RB_FORCE_WAKEUP : ring_wakeup(waiting, size);
    return ring_has_room(waiting, urgency) && !bpf_ringbuf_output(&ring, data, size, wakeup);
}
