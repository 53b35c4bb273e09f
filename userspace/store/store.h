/* The SQLite file that holds every run: an append-only journal, and indexes over it. */
#pragma once

#include "correlator/base/json.h"

#define SYSTEM_STORE "/var/lib/sidelight/store.db"

/* As a session's number: the run as a whole. */
#define WHOLE_RUN (-1)
#define EVERY_SESSION (-2)
#define EVERY_RUN (-1)
#define LATEST_RUN (-2)
#define OPEN_RUNS (-3) /* the first session of each that has not ended */

/* One row of the journal. */
typedef struct {
    gint64 seq;
    gint64 run;
    int session;
    const char *kind;
    Micros time;
    gint64 count;
    const char *text; /* JSON, one object a line */
    gsize length;
} Entry;

typedef struct Store Store;

/* For writing, the file and its folder are made if need be. */
Store *store_open(const char *path, bool writable, GError **error);
void store_close(Store *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Reads through the daemon at `socket`, which shows the caller what they may see. */
Store *store_open_remote(const char *socket, GError **error);

const char *store_path(const Store *self);

/* Writing (journal.c). Entries wait in memory until a commit succeeds. */

/* Returns the run's id, or 0. The run counts as live until it is ended or this process ends. */
gint64 store_begin_run(Store *self, guint32 uid, Micros started, GError **error);

/* Takes over a run whose writer has gone. */
bool store_resume_run(Store *self, gint64 run, GError **error);
void store_append(Store *self, const Entry *entry);
void store_end_run(Store *self, gint64 run, Micros time);
bool store_commit(Store *self, GError **error);
gsize store_backlog(const Store *self);

/* A NULL `body` removes the item, and with a NULL `name` the whole family. */
bool store_put_state(Store *self, const char *family, const char *name, Json *body, GError **error);

/* Reading (query.c). */

typedef struct {
    gint64 run;        /* or EVERY_RUN */
    int session;       /* or WHOLE_RUN, or EVERY_SESSION */
    const char *kinds; /* parted by spaces; NULL for all */
    gint64 after;      /* only entries with a greater seq */
    bool counts_only;  /* leave the texts out */
} Query;

/* Returns false to stop. */
typedef bool EntryFunc(const Entry *entry, void *data);

bool store_each(Store *self, const Query *query, EntryFunc *visit, void *data, GError **error);

/*
 * The sessions of `run` whose id starts with `prefix` (which may be NULL), oldest first, as objects
 * with run, number, id, agent, parent, started, uid, ended and live.
 */
Json *store_sessions(Store *self, gint64 run, const char *prefix, GError **error);

/* An object that maps the names in a family to their bodies. `name` may be NULL. */
Json *store_state(Store *self, const char *family, const char *name, GError **error);

/* How many items a family has. Only for a store that is a file. */
gint64 store_state_count(Store *self, const char *family);

/* Calls `visit` for each object in the entry, until it returns false. */
bool entry_each_object(const Entry *entry, bool (*visit)(Json *object, void *data), void *data);

/* The object of an entry that holds one, or NULL if it is damaged. */
Json *entry_object(const Entry *entry);
