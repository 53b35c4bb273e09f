/*
 * What a session did, as terms to search for: the paths, hosts and commands of the kernel's events,
 * and those of the calls that the gate did not stop.
 *
 * A block is the terms of one kind and one session, a line each. Paths are mostly many in one
 * folder, so there a line that ends in a slash names the folder of the lines after it.
 */
#pragma once

#include "userspace/store/search_index.h"

typedef enum {
    TERM_PATH,
    TERM_HOST,
    TERM_COMMAND,
    TERM_TOOL, /* an earlier release has indexed neither this kind nor those below */
    TERM_USE,  /* these two are counted and not searched: see fields.h */
    TERM_STOP,
    TERM_KIND_COUNT,
} TermKind;

#define SEARCHED_KIND_COUNT TERM_USE

extern const char *const term_kind_names[];

typedef struct {
    gint64 run;
    gint64 after;       /* the seq of the last entry that was read; it moves on */
    gsize bytes_max;    /* of the journal's text, after which it stops; 0 for no limit */
    bool programs_only; /* a command is only its program's path */
    bool stopped_early;
} TermSource;

/* Calls `take` with each block. A term may come more than once. */
bool terms_extract(Store *store, TermSource *source, EntryFunc *take, void *data, GError **error);

/* What terms_visit() is to show. */
typedef struct {
    TermKind kind;
    GHashTable *runs;           /* a set of their ids */
    BlockWantedFunc *is_wanted; /* spares unpacking a block */
    EntryFunc *take; /* it may also get blocks of other kinds and sessions, and repeats */
    void *data;
} TermVisit;

/* Goes through the index, and through the journal where the index lacks something. */
bool terms_visit(Store *store, const TermVisit *visit, GError **error);

/*
 * Brings the store's index up to date in short steps, for at most `patience`. Open runs are left
 * out unless `open_too`. Returns whether there is more to do.
 */
bool terms_index(Store *store, bool open_too, Micros patience, GError **error);
