/* One thing that a watched process did, and its form as a line of JSON. */
#pragma once

#include "bpf/guard.h"
#include "bpf/kinds.h"
#include "bpf/marks.h"
#include "correlator/base/archive.h"

#define AS_KERNEL_KIND(NAME, name) KERNEL_##NAME,
typedef enum { EVENT_KINDS(AS_KERNEL_KIND) KERNEL_KIND_COUNT } KernelKind;

typedef enum { OUTCOME_DONE, OUTCOME_DENIED, OUTCOME_ATTEMPTED } Outcome;

extern const char *const kernel_kind_names[];
extern const char *const file_change_names[], *const protection_names[];

typedef struct {
    guint64 inode;
    guint32 device, generation;
} FileId;

/* From an object with `inode`, `device` and `generation`. */
FileId file_id_read(Json *file);
void file_id_write(FileId id, Json *file);
void file_id_archive(Archive *archive, FileId *id);

/* For a table whose keys are allocated FileIds. */
void file_id_archive_key(Archive *archive, void **key);

guint file_id_hash(const void *id);
gboolean file_id_equal(const void *a, const void *b);

/*
 * For the answer to a KERNEL_HOLD. For a KERNEL_COMMAND, `stamp` has its image, and `place` its
 * count of connections.
 */
typedef struct {
    guint32 kind; /* enum hold_kind */
    struct hold_ticket ticket;
    guint32 serial;
    gint32 descriptor; /* most likely that of the socket, in its process */
    guint64 socket;
    bool fails_open, is_asked_again;
} HoldTicket;

/* Texts are valid UTF-8. What does not apply is NULL or 0. */
typedef struct {
    guint64 seq; /* its place in the run's one stream of events */
    Micros time;
    guint32 pid;
    KernelKind kind;
    Outcome outcome;
    bool cut;                /* a path or argv was too long to keep whole */
    bool unverified;         /* a path or address came from memory that the process could change */
    bool reads, writes;      /* command: it was given an input; its output is a pipe */
    bool held;               /* command: it waits for a verdict, at least before it sends */
    bool stopped;            /* command: it has not run yet */
    bool folded;             /* stands for repeats of an earlier event, and arrives late */
    bool plain;              /* the kernel ruled out that the path is a secret's */
    bool tainted;            /* the kernel follows what is written to the file */
    bool outside;            /* the other process, socket or cgroup is not of this run */
    bool peer_watched;       /* that socket is served by a process of another run */
    bool target_run_unknown; /* the kernel could not tell whether `target` is in this run */
    bool may_pass_link;      /* file protection would have missed a link in a path; not stored */
    bool is_step;            /* the process gets a taint by it: see bpf/guard.h */
    bool of_key;             /* the taint that passes may be of one of the user's keys */
    bool is_input;           /* open: the file is the program's standard input */
    bool emptied;            /* open: a tainted file has been emptied */
    bool lost_write;    /* a write of what may be a key to this file or pipe was not recorded */
    bool too_late;      /* hold: the kernel has let it pass, for want of an answer */
    guint32 steps;      /* the kernel's count for the process; not stored */
    guint32 lost_steps; /* how far that was ahead of the recorded ones */
    Micros key_written; /* see `struct record_open`; not stored */
    bool deleted;       /* the program has no name on any disk */
    const char *path;
    const char *other; /* the new path; the #! script; the resolver that answered */
    char **argv;       /* command: the variables that say where it acts, as NAME=VALUE */
    const char *cwd;   /* exec */
    const char *checkout, *branch;  /* command: those that git would destroy something in */
    const char *pushed, *pushed_in; /* command: a secret that git would push, and where it is */
    const char *credential; /* exec: a variable that holds one, if the program prints them */
    guint64 count;          /* how many like events this one stands for */
    guint64 bytes, received;
    guint32 parent;    /* fork: 0 for a run's first process */
    guint32 alive;     /* fork: how many processes the kernel then followed for the run, if known */
    Micros started;    /* fork */
    guint32 uid;       /* exec, credentials: the effective user */
    guint32 status;    /* exit: as wait(2) gives it */
    guint32 target;    /* the process that was reached, or whose file in /proc was opened */
    guint32 signal;    /* signal */
    guint32 bits;      /* chmod: the new mode */
    guint32 flags;     /* mount, setns, unshare: as those calls take them */
    guint32 mover;     /* cgroup: the watched process that did it, or 0 */
    guint32 family;    /* raw_socket */
    guint32 command;   /* bpf */
    guint32 operation; /* io_uring: a request that is not followed, or 0 for a new ring */
    guint32 calls;     /* burst */
    const char *change, *protection; /* protected: what was done to what kind of file */
    bool ended, by_reader;           /* protected: see `struct record_protected` */
    FileId file;
    Micros changed;
    guint32 owner, mode; /* of a file; a Unix socket's owner is the user who serves it */
    const char *address, *host, *via;
    guint32 port, protocol;
    guint64 socket;
    Micros cpu;
    guint64 peak, stored;
    HoldTicket hold; /* only for answering the kernel; it is not stored */
} KernelEvent;

/* A copy that owns its texts. */
KernelEvent *kernel_event_copy(const KernelEvent *event);
void kernel_event_free(KernelEvent *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelEvent, kernel_event_free)

/* Appends the event as one line. `action` may be NULL. */
void kernel_event_write(const KernelEvent *event, const char *action, const char *join,
                        bool ambiguous, GString *out);

/*
 * Reads a line that kernel_event_write() wrote. Returns NULL for a kind that this version does not
 * know.
 */
KernelEvent *kernel_event_read(Json *line);

/*
 * The most important number for the event's kind, such as a signal's target; or 0 if the kind has
 * none.
 */
guint32 kernel_event_key_number(const KernelEvent *event);

/* Whether it attaches to another process, or takes its memory or a descriptor. */
bool kernel_event_reaches_into_process(const KernelEvent *event);

/* The peer for people to read: ADDRESS:PORT, or NAME (ADDRESS:PORT) if its name is known. */
char *kernel_event_peer(const KernelEvent *event);
