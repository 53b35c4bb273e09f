/*
 * The guard, as the kernel programs and the sensor share it.
 *
 * The kernel knows only which processes may carry a secret. The correlator knows which do, and
 * where each secret belongs. So the kernel holds back what such a process sends, and asks. The
 * answer comes within a millisecond, and mostly says that the process need not ask again.
 *
 * A question that gets no answer is asked again. If the sensor stays away, the kernel decides by
 * itself: a hold *fails open* if the process has done no more than load a project's secret, and
 * fails closed in all other cases.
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

enum hold_kind {
    HOLD_STREAM,     /* its packets are dropped, and TCP sends them again once they may pass */
    HOLD_CONNECTION, /* likewise, before it is made */
    HOLD_DATAGRAM,   /* it goes to the monitor, which sends it if it may pass */
    HOLD_PROCESS,    /* it is stopped, because nothing else can hold back its sockets */
};

/*
 * A *step* is an event by which a process gets a taint. The kernel counts the steps of each process
 * in one number, which every record carries. If that is ahead of the correlator's own count, a step
 * was lost, and the difference says whether it may have been the read of one of the user's keys.
 */
#define STEP_OF_PROJECT 1U
#define STEP_OF_KEY (1U << 16)

/* Identifies a hold. The kernel sends it with the question, and the sensor hands it back. */
struct hold_ticket {
    __u64 key;   /* of the stream */
    __u64 place; /* a hash of the destination, which is the key in `verdicts` */
    __u64 stamp; /* a hash of the process and its taint: see guard_stamp() */
};

/* The bits of an answer. */
enum hold_answer_bit {
    HOLD_PASSES = 1 << 0,
    HOLD_CLEARS = 1 << 1,        /* the process may send anywhere until its taint changes */
    HOLD_EXEMPTS = 1 << 2,       /* it is a harness, which is never held */
    HOLD_TAINTS = 1 << 3,        /* it has got a secret by a way that the kernel does not follow */
    HOLD_JUDGES = 1 << 4,        /* the command whose image is the stamp may run */
    HOLD_LASTS = 1 << 5,         /* other streams to that place pass too, until its taint changes */
    HOLD_SPARES_RELAYS = 1 << 6, /* it may use any Unix socket until its taint changes */
    HOLD_FOLLOWS = 1 << 7,       /* all that it starts must ask, even with no taint */
    HOLD_SETTLES = 1 << 8,       /* its held datagrams up to that serial have been dealt with */
};

/* An answer to a hold, as the sensor passes it to the program `guard_answer`. */
struct hold_answer {
    __u64 process; /* the sensor's descriptor of /proc/PID, or -1 */
    __u64 bits;
    __u64 stream; /* the key, if the ticket is for one */
    __u64 place;
    __u64 stamp;
    __u64 serial; /* of the stream's question, or of a datagram */
    __u64 socket; /* the stream's id */
};

/* The values in `verdicts`. Any other is the time at which the question was asked. */
enum verdict { VERDICT_REFUSES, VERDICT_PASSES };

/*
 * Turns the cgroup programs off. The layout must stay the same in every release, since a new one
 * may have to turn off the programs that an older one left attached.
 */
struct guard_switch {
    __u32 is_off;
    __u32 streams_held; /* of those that fail closed */
};
