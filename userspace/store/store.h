/* The SQLite file that holds every run: an append-only journal, and indexes over it. */
#pragma once

#include "correlator/base/json.h"
#include "userspace/store/records/session.h"

#define SYSTEM_STORE "/var/lib/sidelight/store.db"

/* Special values for a session's number and for a run's id, in entries and queries. */
#define WHOLE_RUN (-1)
#define EVERY_SESSION (-2)
#define EVERY_RUN (-1)
#define LATEST_RUN (-2)
#define OPEN_RUNS (-3) /* the first session of each that has not ended */

/* The gravest thing that a run holds, which decides how long it is kept. */
typedef enum {
    EVIDENCE_NONE,
    EVIDENCE_SOME, /* a stopped call, or a finding */
    EVIDENCE_HIGH, /* a finding of high confidence */
} Evidence;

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
    Evidence evidence; /* only for writing */
} Entry;

typedef struct Store Store;

/* For writing, the file and its folder are made if need be. */
Store *store_open(const char *path, bool writable, GError **error);

/* For writing, and takes over `fd`, which came from store_file_open(). */
Store *store_open_file(int fd, const char *path, GError **error);

/*
 * Opens a pool of readers. From then on any thread may use the store, and it opens no more files.
 */
bool store_share(Store *self, guint readers, GError **error);

/* A shared store's commits don't merge the log into the file, so its owner must call these. */
bool store_needs_merge(const Store *self);
void store_merge_log(Store *self);

/* Merges the log into the file and empties it, unless another process is using the store. */
void store_empty_log(Store *self);

/*
 * Opens the store and closes it again. If nobody else has it open, SQLite then removes its -wal and
 * -shm files, which a process that has dropped privilege can't do.
 */
void store_tidy(const char *path);

void store_close(Store *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Reads through the daemon at `socket`, which shows the caller what they may see. */
Store *store_open_remote(const char *socket, GError **error);

const char *store_path(const Store *self);

/* Whether a store that was opened for reading, or its log, has since been removed or renamed. */
bool store_is_gone(const Store *self);

/* Writing (journal.c). Entries wait in memory until a commit succeeds. */

/* Returns the run's id, or 0. The run counts as live until it is ended or this process ends. */
gint64 store_begin_run(Store *self, guint32 uid, Micros started, GError **error);

/* Takes over a run whose writer has gone. */
bool store_resume_run(Store *self, gint64 run, GError **error);
void store_set_owner(Store *self, gint64 run, guint32 uid);

/* Roughly how many bytes are taken by those of the user's runs that this process is writing. */
gint64 store_bytes_of_open_runs(Store *self, guint32 uid);

void store_append(Store *self, const Entry *entry);
void store_end_run(Store *self, gint64 run, Micros time);
bool store_commit(Store *self, GError **error);
gsize store_backlog(Store *self);

/* Commits if a MiB or more is waiting. It is for bulk work, where nobody waits for each entry. */
bool store_commit_if_large(Store *self, GError **error);

/* A NULL `body` removes the item, and with a NULL `name` the whole family. */
bool store_put_state(Store *self, const char *family, const char *name, Json *body, GError **error);

/* Reading (query.c). */

typedef struct {
    gint64 run;        /* or EVERY_RUN */
    int session;       /* or WHOLE_RUN, or EVERY_SESSION */
    const char *kinds; /* separated by spaces; NULL for all */
    gint64 after;      /* only entries with a greater seq */
    bool counts_only;  /* leave the texts out */
    bool first_only;   /* spares the daemon sending a whole page of entries */
} Query;

/* The seq of the latest entry of that kind about the run as a whole, or 0. */
gint64 store_latest(Store *self, gint64 run, const char *kind);

/* Returns false to stop. */
typedef bool EntryFunc(const Entry *entry, void *data);

bool store_each(Store *self, const Query *query, EntryFunc *visit, void *data, GError **error);

/* Sets `object` to that of the first entry, or to NULL if there is none or it is damaged. */
bool store_first(Store *self, Query query, Json **object, GError **error);

/* The StoredSessions of `run` whose id starts with `prefix`, which may be NULL, oldest first. */
GPtrArray *store_sessions(Store *self, gint64 run, const char *prefix, GError **error);

/* An object that maps the names in a family to their bodies. `name` may be NULL. */
Json *store_state(Store *self, const char *family, const char *name, GError **error);

/* The families whose names start so. Only for a store that is a file. */
GPtrArray *store_state_families(Store *self, const char *prefix, GError **error);

/* How many items a family has. Only for a store that is a file. */
gint64 store_state_count(Store *self, const char *family);

typedef bool ObjectFunc(Json *object, void *data);
typedef bool WantedFunc(const char *line, gsize length, void *data);

/* Calls `visit` for each object in the entry, until it returns false. */
bool entry_each_object(const Entry *entry, ObjectFunc *visit, void *data);

/* Likewise, but a line that is not wanted is not even parsed. */
bool entry_each_wanted_object(const Entry *entry, WantedFunc *is_wanted, ObjectFunc *visit,
                              void *data);

/* The object of an entry that holds one, or NULL if it is damaged. */
Json *entry_object(const Entry *entry);
