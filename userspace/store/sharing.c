/*
 * One store for many threads. Writes and single look-ups take turns on the one connection that
 * writes. Whatever may take long has a connection from a pool, and so holds up no commit.
 */
#include "userspace/store/database.h"

/* This is the size at which SQLite would by default merge the log in the middle of a commit. */
#define LOG_PAGES_WORTH_MERGING 1000
#define LOG_PAGES_TOO_MANY (8 * LOG_PAGES_WORTH_MERGING)

static int note_log_size(void *data, sqlite3 *db, const char *name, int pages)
{
    g_atomic_int_set(&((Store *)data)->log_pages, pages);
    return SQLITE_OK;
}

bool store_share(Store *self, guint readers, GError **error)
{
    self->readers = g_async_queue_new_full((GDestroyNotify)store_close);
    for (guint i = 0; i < readers; i++) {
        Store *reader = store_open(self->path, false, error);
        if (!reader)
            return false;
        reader->pool = self->readers;
        g_async_queue_push(self->readers, reader);
    }
    sqlite3_wal_hook(self->db, note_log_size, self);
    return true;
}

Reader *reader_borrow(Store *self)
{
    return self->readers ? g_async_queue_pop(self->readers) : self;
}

void reader_return(Reader *self)
{
    if (self->pool)
        g_async_queue_push(self->pool, self);
}

bool store_needs_merge(const Store *self)
{
    int pages = g_atomic_int_get(&self->log_pages);
    int merged = g_atomic_int_get(&self->merged_pages);

    /* If the log has fewer pages than were merged, SQLite has restarted it, and all are new. */
    return (pages < merged ? pages : pages - merged) >= LOG_PAGES_WORTH_MERGING;
}

static int merge(sqlite3 *db, int mode)
{
    int merged = 0;
    sqlite3_wal_checkpoint_v2(db, NULL, mode, NULL, &merged);
    return merged;
}

void store_merge_log(Store *self)
{
    g_autoptr(Reader) reader = reader_borrow(self);
    g_atomic_int_set(&self->merged_pages, merge(reader->db, SQLITE_CHECKPOINT_PASSIVE));
    if (g_atomic_int_get(&self->log_pages) < LOG_PAGES_TOO_MANY)
        return;

    /*
     * SQLite restarts the log only once all of it is merged, and a steady flow of commits never
     * lets that happen. So merge what can be merged, and then the rest with commits held up.
     */
    merge(reader->db, SQLITE_CHECKPOINT_PASSIVE);
    STORE_LOCKED(self);
    g_atomic_int_set(&self->merged_pages, merge(self->db, SQLITE_CHECKPOINT_PASSIVE));
}

void store_empty_log(Store *self)
{
    STORE_LOCKED(self);
    sqlite3_busy_timeout(self->db, 0);
    merge(self->db, SQLITE_CHECKPOINT_TRUNCATE);
}
