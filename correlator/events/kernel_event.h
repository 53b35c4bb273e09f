/* One thing that a watched process did, and its form as a line of JSON. */
#pragma once

#include "bpf/kinds.h"
#include "correlator/base/archive.h"

#define AS_KERNEL_KIND(NAME, name) KERNEL_##NAME,
typedef enum { EVENT_KINDS(AS_KERNEL_KIND) KERNEL_KIND_COUNT } KernelKind;

typedef enum { OUTCOME_DONE, OUTCOME_DENIED, OUTCOME_ATTEMPTED } Outcome;

extern const char *const kernel_kind_names[];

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

/* Texts are valid UTF-8. What does not apply is NULL or 0. */
typedef struct {
    guint64 seq; /* its place in the run's one stream of events */
    Micros time;
    guint32 pid;
    KernelKind kind;
    Outcome outcome;
    bool cut;        /* a path or argv was too long to keep whole */
    bool unverified; /* a path or address came from memory that the process could change */
    bool reads, writes;
    bool folded;       /* stands for repeats of an earlier event, and arrives late */
    bool plain;        /* the kernel ruled out that the path is a secret's */
    bool tainted;      /* the kernel follows what is written to the file */
    bool outside;      /* the other process, socket or cgroup is not of this run */
    bool peer_watched; /* that socket is served by a process of another run */
    bool pid_unplaced; /* `number` is a pid that the kernel could not place */
    bool deleted;      /* the program has no name on any disk */
    const char *path;
    const char *other; /* the new path; the #! script; the resolver that answered */
    char **argv;
    const char *credential; /* exec: a variable that holds one, if the program prints them */
    gint64 number;          /* see number_name() */
    guint64 count;          /* how many like events this one stands for */
    guint64 bytes, received;
    guint32 signal;
    Micros started; /* fork */
    FileId file;
    Micros changed;
    guint32 owner, mode;
    const char *address, *host, *via;
    guint32 port, protocol;
    guint64 socket;
    Micros cpu;
    guint64 peak, stored;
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

/* ADDRESS:PORT, after the name if there is one. */
char *kernel_event_peer(const KernelEvent *event);
