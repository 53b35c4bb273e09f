/* The store's internals, shared by the files of this folder. */
#pragma once

#include <sqlite3.h>
#include <zstd.h>

#include "userspace/client/client.h"
#include "userspace/store/store.h"

#define HASH_BYTES 32
#define PART_BYTES ((gsize)128 << 10)
#define PARTS_PREFIX "parts:"

/* The journal's column `packed`. */
typedef enum { PACKING_NONE, PACKING_ZSTD, PACKING_PARTS } Packing;

typedef sqlite3_stmt Statement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, sqlite3_finalize)

struct Store {
    char *path;
    int fd;                 /* holds a lock for each live run */
    char *name_when_opened; /* of a reader's file, as the kernel has it */
    sqlite3 *db;
    bool is_writer;
    char *boot; /* the kernel's id for this boot, read while a writer may still open files */
    GHashTable *statements; /* SQL, by address → Statement */
    GPtrArray *backlog;     /* entries that wait for a commit */
    gsize backlog_bytes;
    GHashTable *open_runs; /* run → OpenRun, for the runs that this process writes */
    Client *remote;        /* if set, there is no file, and the daemon is asked */

    /* See sharing.c. */
    GRecMutex lock;
    GAsyncQueue *readers; /* NULL unless it is shared */
    GAsyncQueue *pool;    /* that this connection belongs to as a reader, or NULL */
    int log_pages, merged_pages;
};

/* Holds the store's lock until the end of the block. */
#define STORE_LOCKED(store)                                                                        \
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locked = g_rec_mutex_locker_new(&(store)->lock)

/* sharing.c. A connection for a long read: from a shared store's pool, or else the store itself. */
typedef Store Reader;
Reader *reader_borrow(Store *self);
void reader_return(Reader *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_return)

/* parts.c. Stores the bytes in parts, and returns the reference for the journal's body; or NULL. */
char *parts_write(Store *self, gint64 run, const char *bytes, gsize length);

/* The bytes that such an entry refers to; NULL if they are missing or were changed. */
GByteArray *parts_read(Store *self, const Entry *entry);

/* remote.c */
bool remote_each(Store *self, const Query *query, EntryFunc *visit, void *data, GError **error);
GPtrArray *remote_sessions(Store *self, gint64 run, const char *prefix, GError **error);
Json *remote_state(Store *self, const char *family, const char *name, GError **error);

/*
 * A prepared statement, reset and bound. Each letter of `types` takes an argument: i a gint64, t a
 * string or NULL. `sql` must be a literal. Returns NULL on failure.
 */
Statement *database_prepare(Store *self, GError **error, const char *sql, const char *types, ...);

/* Steps to the next row. Returns false at the end, and on failure sets `error`. */
bool database_step(Store *self, Statement *statement, GError **error);

/* Runs a statement to its end. A NULL statement fails. */
bool database_finish(Store *self, Statement *statement, GError **error);

/* The first column of the first row, or 0. */
gint64 database_number(Store *self, Statement *row, GError **error);

/* Reads a row that starts with seq, run, session, kind, time and count, and has the body eighth. */
Entry entry_of_row(Statement *row);

/* Moves `failure` into `error`, and returns true if there was none. */
bool database_propagate(GError *failure, GError **error);

bool database_fail(const Store *self, GError **error);

/* Takes or drops the lock that shows a run to be live. */
void database_hold_run(const Store *self, gint64 run, bool held);
bool database_run_is_held(const Store *self, gint64 run);

/*
 * Removes a run from the indexes and notes that in the ledger. retention.c deletes its rows later.
 */
bool journal_remove_run(Store *self, gint64 run, Micros now, GError **error);

/* Which of a run's two hash chains an entry belongs to: 1 for kernel events, 0 for the rest. */
int chain_of(const char *kind);

/* Extends a hash chain by one entry, whose text must be the body as it is stored. */
void chain_advance(guint8 hash[HASH_BYTES], const Entry *entry);
