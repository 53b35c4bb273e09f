/* One thing that a watched process did, and its form as a line of JSON. */
#pragma once

#include "correlator/fields.h"

typedef enum {
    KERNEL_FORK,
    KERNEL_EXEC,
    KERNEL_EXIT,
    KERNEL_OPEN,
    KERNEL_RENAME,
    KERNEL_UNLINK,
    KERNEL_READ,  /* took data from a pipe, socket or file that may hold a secret */
    KERNEL_WRITE, /* put data into one while it may hold a secret */
    KERNEL_CONNECT,
    KERNEL_SEND,
} KernelKind;

typedef enum { OUTCOME_DONE, OUTCOME_DENIED, OUTCOME_ATTEMPTED } Outcome;

extern const char *const kernel_kind_names[];

typedef struct {
    guint64 inode;
    guint32 device, generation;
} FileId;

/* Texts are valid UTF-8, and NULL where they don't apply. */
typedef struct {
    guint64 seq; /* its place in the run's one stream of events */
    Micros time;
    guint32 pid;
    KernelKind kind;
    Outcome outcome;
    bool cut;        /* a path or argv was too long to keep whole */
    bool unverified; /* a path or address came from memory that the process could change */
    bool reads, writes;
    bool folded; /* stands for repeats of an earlier event, and arrives late */
    bool plain;  /* the kernel ruled out that the path is a secret's */
    const char *path;
    const char *other; /* rename: the new path; exec: the #! script */
    char **argv;
    gint64 number; /* fork: the parent, or 0; exit: the wait status */
    guint64 count; /* how many like events this one stands for */
    guint64 bytes;
    Micros started; /* fork */
    FileId file;
    Micros changed;
    guint32 owner, mode;
    const char *address;
    guint16 port, protocol;
} KernelEvent;

/* A copy that owns its texts. */
KernelEvent *kernel_event_copy(const KernelEvent *event);
void kernel_event_free(KernelEvent *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelEvent, kernel_event_free)

/* Appends the event as one line. `action` may be NULL. */
void kernel_event_write(const KernelEvent *event, const char *action, const char *join,
                        bool ambiguous, GString *out);

/* The inverse; NULL if the line is of a kind that this version does not know. */
KernelEvent *kernel_event_read(Json *line);

/* ADDRESS:PORT, with brackets for IPv6. */
char *kernel_event_peer(const KernelEvent *event);
