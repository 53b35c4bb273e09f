/*
 * The guard, as the kernel programs and the sensor share it.
 *
 * The kernel knows only which processes may carry a secret. The correlator knows which do, and
 * where each secret belongs. So the kernel holds back what such a process sends, and asks. The
 * answer comes within a millisecond, and mostly says that the process need not ask again.
 */
#pragma once

#include <linux/types.h>

/* Of a tree. Each asks for all that the one before does. */
enum guard_mode {
    GUARD_OFF,
    GUARD_ON,     /* for processes that may carry a secret */
    GUARD_STRICT, /* for all, after each open of what may be a secret */
    GUARD_CLOSED, /* before a connection to another host is even made */
};

/*
 * Three things can be held. A stream's packets are dropped, and TCP sends them again once they may
 * pass. A datagram is kept in `held_datagrams`, and the sensor sends it if it may pass. A process
 * is stopped, since nothing else holds back a Unix socket.
 */
enum hold_kind { HOLD_STREAM, HOLD_DATAGRAM, HOLD_PROCESS };

/* What the sensor hands back with the answer. */
struct hold_ticket {
    __u64 key;   /* of the stream or the datagram */
    __u64 place; /* stands for the destination, in `verdicts` */
    __u64 stamp; /* stands for the process that asks, and for its taint */
};

/* The bits of an answer. */
enum hold_answer_bit {
    HOLD_PASSES = 1 << 0,
    HOLD_CLEARS = 1 << 1,  /* the process may send anywhere until its taint changes */
    HOLD_EXEMPTS = 1 << 2, /* it is a harness, which is never held */
    HOLD_TAINTS = 1 << 3,  /* it has got a secret by a way that the kernel does not follow */
};

/* The sensor's program `guard_rule` takes these. */
struct hold_answer {
    __u64 process; /* the sensor's descriptor of /proc/PID, or -1 */
    __u64 bits;
    __u64 stream; /* the key, if the ticket is for one */
    __u64 place;
    __u64 stamp;
};

/* Its layout must stay the same in every release, which may have to turn off an older one's. */
struct guard_switch {
    __u32 is_off;
    __u32 streams_held;
};
