/*
 * The guard, as the kernel programs and the sensor share it.
 *
 * The kernel knows only which processes may carry a secret. The correlator knows which do, and
 * where each secret belongs. So the kernel holds back what such a process sends, and asks. The
 * answer comes within a millisecond, and mostly says that the process need not ask again.
 */
#pragma once

#include <linux/types.h>

/* How strictly a tree is guarded. Each mode holds all that the one before it holds. */
enum guard_mode {
    GUARD_OFF,
    GUARD_ON,     /* holds the sends of processes that may carry a secret */
    GUARD_STRICT, /* holds every process's, after any open of a possible secret */
    GUARD_CLOSED, /* also holds each connection to another host, before it is made */
};

/*
 * Three things can be held. A stream's packets are dropped, and TCP sends them again once they may
 * pass. A datagram is kept in `held_datagrams`, and the sensor sends it if it may pass. A process
 * is stopped, since nothing else holds back a Unix socket.
 */
enum hold_kind { HOLD_STREAM, HOLD_DATAGRAM, HOLD_PROCESS };

/* Identifies a hold. The kernel sends it with the question, and the sensor hands it back. */
struct hold_ticket {
    __u64 key;   /* of the stream or the datagram */
    __u64 place; /* a hash of the destination, which is the key in `verdicts` */
    __u64 stamp; /* a hash of the process and its taint: see guard_stamp() */
};

/* The bits of an answer. */
enum hold_answer_bit {
    HOLD_PASSES = 1 << 0,
    HOLD_CLEARS = 1 << 1,  /* the process may send anywhere until its taint changes */
    HOLD_EXEMPTS = 1 << 2, /* it is a harness, which is never held */
    HOLD_TAINTS = 1 << 3,  /* it has got a secret by a way that the kernel does not follow */
    HOLD_JUDGES = 1 << 4,  /* the command whose image is the stamp may run */
};

/* An answer to a hold, as the sensor passes it to the program `guard_answer`. */
struct hold_answer {
    __u64 process; /* the sensor's descriptor of /proc/PID, or -1 */
    __u64 bits;
    __u64 stream; /* the key, if the ticket is for one */
    __u64 place;
    __u64 stamp;
};

/*
 * Turns the cgroup programs off. The layout must stay the same in every release, since a new one
 * may have to turn off the programs that an older one left attached.
 */
struct guard_switch {
    __u32 is_off;
    __u32 streams_held;
};
