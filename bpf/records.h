/* What the kernel programs and the sensor share: the ring's records and the maps' layouts. */
#pragma once

#include <linux/types.h>

#include "guard.h"
#include "kinds.h"
#include "marks.h"

#define HARNESS_NAMES_MAX 16

/* A program's name as the kernel keeps it, padded with zeros. */
union program_name {
    char text[16];
    __u64 words[2];
};

#define TREES_MAX 1024
#define TAINTED_OBJECTS_MAX 16384
#define SECRET_FILES_MAX 8192
#define PATH_BYTES_MAX 4096
#define ARGV_BYTES_MAX (256 * 1024)
#define ARGV_CHUNK_BYTES 8192
#define SAMPLE_BYTES 2560
#define QUERY_BYTES_MAX 2048
#define DATAGRAM_RING_BYTES (4 << 20)

/* The sensor is woken at this backlog, since a hook or a held send must wait until all is read. */
#define BACKLOG_BYTES (64 * 1024)

/* clang-format off */
#define AS_RECORD_KIND(NAME, name) RECORD_##NAME,
enum record_kind {
    EVENT_KINDS(AS_RECORD_KIND)
    RECORD_ARGV,        /* one piece of the argv of the RECORD_EXEC that follows */
    RECORD_ENVIRONMENT, /* likewise, of the environment of a program that prints it, or is judged */
    RECORD_REPEATS,     /* how often the RECORD_REPEATED record with the same `fingerprint` happened */
    RECORD_SAMPLE_OUT,    /* the start of what was sent, for the name in it */
    RECORD_SAMPLE_IN,     /* a DNS answer */
    RECORD_PLAIN_READS,   /* see batch.h */
    RECORD_STRANGER,      /* a process that is in no tree has started a harness */
};
/* clang-format on */

enum record_outcome { RECORD_DONE, RECORD_DENIED, RECORD_ATTEMPTED };

enum record_flag {
    RECORD_CUT = 1 << 0,
    RECORD_UNVERIFIED = 1 << 1, /* taken from memory that the process can change */
    RECORD_READS = 1 << 2,
    RECORD_WRITES = 1 << 3,
    RECORD_REPEATED = 1 << 4, /* stands for repeats that a RECORD_REPEATS will count */
    RECORD_PLAIN = 1 << 5,    /* its path matches no hint, so it is no secret */
    RECORD_OUTSIDE = 1 << 6,  /* the other process, socket or cgroup is not of this tree */
    RECORD_TARGET_RUN_UNKNOWN =
        1 << 7, /* the correlator must tell whether `target` is in the tree */
    RECORD_DELETED = 1 << 8,
    RECORD_TAINTED = 1 << 9,          /* the process that writes or sends has a taint */
    RECORD_CARRIER = 1 << 10,         /* the file that was opened has a taint */
    RECORD_PEER_WATCHED = 1 << 11,    /* the other socket is of another tree */
    RECORD_STEP = 1 << 12,            /* the process gets a taint by it: see guard.h */
    RECORD_OF_KEY = 1 << 13,          /* the taint that passes may be of one of the user's keys */
    RECORD_INPUT = 1 << 14,           /* the file is the program's standard input */
    RECORD_EMPTIED = 1 << 15,         /* a tainted file that was opened for writing is empty */
    RECORD_FAILS_OPEN = 1 << 16,      /* of a hold: see guard.h */
    RECORD_ASKED_AGAIN = 1 << 17,     /* likewise; its process may have ended */
    RECORD_JUDGED_AS_TYPED = 1 << 19, /* file protection has followed no link in its paths */
    RECORD_HELD = 1 << 20,            /* the command waits for its verdict; a cgroup is new */
    RECORD_STOPPED = 1 << 21,         /* and has been stopped for it */
};

struct record_file_id {
    __u64 inode;
    __u32 device;
    __u32 generation; /* tells apart files that reuse an inode number */
};

#define TAINT_BITS (1U << 20)

/* The file's place in the bitmaps of taint.bpf.h. */
static inline __u32 taint_bit(const struct record_file_id *id)
{
    return ((__u32)id->inode + id->device * 0x9e3779b1U) % TAINT_BITS;
}

/*
 * A path in a record's text. First come `walked` bytes of components, leaf first, each ending in
 * '/'. Then come `typed` bytes as the process passed them, relative to the walked part.
 */
struct record_name {
    __u16 walked;
    __u16 typed;
};

struct record_file {
    struct record_file_id id;
    __s64 changed; /* ctime, ns */
    __u32 owner;
    __u32 mode;
};

struct record_remote {
    __u8 address[16];
    __u16 family;
    __u16 port;
    __u16 protocol;
    __u64 socket; /* the same for all records of one socket */
};

/* What is particular to each kind of record. */

struct record_fork {
    __u64 started; /* CLOCK_BOOTTIME, ns */
    __u32 parent;  /* 0 for a tree's root */
    __u32 alive;   /* the processes of the tree, with this one */
};

struct record_exec {
    struct record_file file;
    __u32 uid;
    __u32 argv_bytes;
};

struct record_exit {
    __u64 cpu; /* ns */
    __u64 peak_pages;
    __u64 written;
    __u64 stored; /* of those bytes, the ones that were for a disk */
    __u32 status;
};

/* RECORD_OPEN and RECORD_READ. */
struct record_open {
    struct record_file file;
    __u64 key_written; /* when a process that may have had a key last wrote to it; ns, or 0 */
    __u32 target;      /* the process that a file in /proc is about */
};

/* RECORD_CONNECT, RECORD_LISTEN, RECORD_ACCEPT, RECORD_STDIO, RECORD_SEND and RECORD_CLOSE. */
struct record_traffic {
    struct record_remote remote;
    __u64 sent;
    __u64 received;
    __u32 server_user; /* of a Unix socket */
};

/* The text of a DNS query follows. */
struct record_hold {
    struct record_remote remote;
    struct hold_ticket ticket;
};

/* RECORD_PTRACE, RECORD_PROCESS_VM, RECORD_PIDFD_GETFD and RECORD_SIGNAL. */
struct record_reach {
    __u32 target;
    __u32 signal;
};

/* RECORD_SAMPLE_OUT and RECORD_SAMPLE_IN. The text is the start of the data. */
struct record_sample {
    struct record_remote remote;
    __u64 whole_bytes;
};

/* Its environment comes before it, as RECORD_ENVIRONMENT. See command.h. */
struct record_command {
    __u64 image;
    __u32 connections; /* of its tree, so far */
};

/* A change to a protected file. A path that starts with "/~" is in the tree's home folder. */
struct record_protected {
    __u8 change;       /* enum file_change */
    __u8 protection;   /* enum protection */
    __u8 is_ended;     /* the process was killed for it */
    __u8 is_by_reader; /* it passed, since the program has the name of that secret's reader */
};

struct record_repeats {
    __u64 count;
    __u64 sent;
};

/* Its text follows it in the ring. */
struct record {
    __u64 time; /* CLOCK_BOOTTIME, ns */
    union {
        __u64 fingerprint; /* ties a RECORD_REPEATS to its RECORD_REPEATED record */
        struct {
            __u16 hold_kind;   /* of a RECORD_HOLD */
            __u16 hold_serial; /* counts the questions about a stream */
            __s32 descriptor;  /* most likely that of its socket */
        };
    };
    __u32 pid; /* in the sensor's pid namespace */
    __u16 tree;
    __u8 kind;
    __u8 outcome;
    __u32 flags;
    struct record_name names[2];
    __u32 steps; /* those of the process before this record */
    /* clang-format off */
    union {
        struct record_fork fork;
        struct record_exec exec;
        struct record_exit exit;
        struct record_open open;
        struct record_file file; /* RECORD_WRITE, RECORD_RENAME and RECORD_UNLINK */
        struct record_traffic traffic;
        struct record_hold hold;
        struct record_reach reach;
        struct record_sample sample;
        struct record_repeats repeats;
        struct record_command command;
        struct record_protected protected;
        struct { __u32 bits; } chmod;
        struct { __u32 flags; } mount;
        struct { __u32 flags; } namespaces; /* RECORD_SETNS and RECORD_UNSHARE */
        struct { __u32 uid; } credentials;
        struct { __u32 mover; } cgroup;
        struct { __u32 family; } raw_socket;
        struct { __u32 command; } bpf;
        struct { __u32 operation; } io_uring;
        struct { __u32 calls; } burst;
        struct { __u32 offset; } chunk; /* RECORD_ARGV and RECORD_ENVIRONMENT */
        __u64 first_bytes;              /* of any of these, by which repeats are told apart */
    };
    /* clang-format on */
};

/* An entry in the ring of datagrams. Its bytes follow it. */
struct held_datagram {
    struct record record; /* its RECORD_HOLD, with no place if it only waits for earlier ones */
    __u8 source[16];
    __u32 network; /* the inode of its sender's network namespace */
    __u32 serial;  /* counts the held datagrams of its process */
    __u32 size;
    __u16 source_port;
    __u16 segment_size; /* if it stands for several, as with UDP_SEGMENT; else 0 */
};

/* What the kernel keeps of a tainted file or pipe. */
struct object_taint {
    __u64 taint;
    __u64 key_written; /* see `struct record_open` */
};

/* A watched process. Its children inherit the task state, wherever they go. */
struct task_state {
    __u32 tree;
    __u32 pid;
    __u64 image;   /* new at each fork and exec */
    __u64 taint;   /* see flow.bpf.h */
    __u64 repeats; /* head of this image's list in `repeats` */
    __u64 cgroup;
    __u64 calls_since;
    __u32 calls;
    __u32 hooked_calls;
    __u32 user;
    __u32 rights;   /* see secrets.bpf.h */
    __u32 epoch;    /* the tree's epoch when its counts of repeats began */
    __u8 networked; /* has had an internet socket */
    __u8 resolving; /* has sent a DNS query */

    struct task_protection protection;

    /* See guard.bpf.h. */
    __u8 asks;        /* its program can send what its arguments hold */
    __u8 is_followed; /* it asks because of an ancestor: see HOLD_FOLLOWS */
    __u8 is_git;
    __u8 is_adrift;       /* it has made a socket in a cgroup that lacks the guard's programs */
    __u8 exempt;          /* it is a harness */
    __u8 is_unjudged;     /* it is a held command that has not been let go */
    __u8 lost_exec;       /* the sensor does not know what it runs */
    __u8 has_relay;       /* has connected to a Unix socket that its user serves outside the tree */
    __u64 cleared;        /* while guard_stamp() equals this, it may send anywhere */
    __u64 relays_cleared; /* likewise, it may use any Unix socket */
    __u32 steps;
    __u32 late_opens; /* the files that a program which `asks` has opened since it had a socket */
    __u32 datagrams_held, datagrams_settled; /* the serial of the last of each */
    __s32 last_written;                      /* the descriptor */
};

/* See task_state.bpf.h. */
struct task_slot {
    __u32 holder;    /* a thread group's id with SLOT_TAKEN, or 0 */
    __u32 displaced; /* how many task states of this slot are in the table */
    struct task_state task_state;
};

/* Lives in memory that both sides map, so neither needs a system call to reach it. */
struct tree_state {
    __u64 lost;
    /* Goes up at each action's start and end, so that no count of repeats spans two actions. */
    __u32 epoch;
    __u32 alive;   /* its processes */
    __u32 batches; /* a bit for each batch that may hold reads of this tree */
    __u32 tainted; /* some process of the tree has opened what may be a secret */

    struct tree_protection protection;

    __u32 guard;        /* enum guard_mode */
    __u32 guard_epoch;  /* goes up when earlier answers may no longer be right */
    __u32 closed_epoch; /* likewise, for those about connections in GUARD_CLOSED */
    __u32 calm_epoch;   /* the last guard_epoch in which a process was cleared */
    __s64 strict_since; /* a program that changed after this time is no rightful reader; ns */

    /* See command.h. While the two counts differ, each script or new program may be a download. */
    __u32 holds_commands;
    __u32 connections, connections_explained;
};

/*
 * The subvolumes of one btrfs share a device number and reuse inode numbers, so there a file's
 * device is its subvolume's, as stat(2) gives it. btrfs is often a module that is loaded later, so
 * the sensor looks up these offsets itself. Both are 0 until then.
 */
struct btrfs_layout {
    __s32 root_from_inode;
    __s32 device_from_root;
};

#define HINT_BYTES 59

enum hint_kind {
    HINT_LEAF_FIRST, /* a prefix of a walked path, such as "credentials/.aws/" */
    HINT_FOLDER,     /* the name of a folder above the file, with its '/' */
    HINT_ENDING,     /* the end of the file's name, last byte first */
    HINT_PROGRAM,    /* the name of a program whose output may be a secret, with its NUL */
    HINT_ADDRESS,    /* of a service that hands out secrets, as 16 bytes */
    HINT_SCRIPT,     /* the path of a reader's entry script, with its NUL */
};

/* A path's hint has one of the bits of SECRET_BITS too, if only its kind's readers may read it. */
enum hint_value {
    HINT_TAINTS = 1,
    HINT_RESOLVES = 2,           /* of a path: it is the socket of a service that looks up names */
    HINT_PRINTS_ENVIRONMENT = 2, /* of a program */
    HINT_ASKS = 4,               /* of a program: it sets `asks` in `struct task_state` */
    HINT_IS_KEY = 4,             /* of a path: no project owns such a secret */
    HINT_IS_GIT = 8,             /* of a program */
    READS_BY_SCRIPT = 2,
};
#define SECRET_BITS (~7U)

/* Key of the trie that tells the kernel what may be a secret. The correlator decides. */
struct secret_hint {
    __u32 prefix_bits;
    __u8 kind;
    char text[HINT_BYTES];
};

/*
 * The prefilter is a hash table with a byte for each slot, and in it a bit for each kind of hint. A
 * hint of PREFILTER_LONG bytes or more is hashed by that many bytes, and a shorter one by its first
 * PREFILTER_SHORT.
 */
#define PREFILTER_BITS 14
#define PREFILTER_SLOTS (1 << PREFILTER_BITS)
#define PREFILTER_SHORT 3
#define PREFILTER_LONG 8

/* `start` is a text's first eight bytes, as a little-endian word. */
static inline __u32 prefilter_slot(__u64 start, __u32 bytes)
{
    return (start << (64 - 8 * bytes)) * 0x9e3779b97f4a7c15 >> (64 - PREFILTER_BITS);
}
