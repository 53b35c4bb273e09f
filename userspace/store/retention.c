/*
 * Keeps the store within its limits. Only runs that have ended are removed, and never the latest.
 *
 * A run goes when it is too old, or when the store is too large. Size never costs a run its place
 * to one with milder evidence, or to one that is still open, and costs only the users who have more
 * than an equal share.
 */
#include "userspace/store/database.h"
#include "userspace/store/upkeep.h"

#define PAUSE_MICROS 100

#define REMOVABLE "ended IS NOT NULL AND id < (SELECT max(id) FROM runs)"

static gint64 run_too_old(Store *self, Micros plain_before, Micros evidence_before, GError **error)
{
    Statement *row = database_prepare(self, error,
                                      "SELECT id FROM runs WHERE " REMOVABLE
                                      " AND ended < iif(evidence = 0, ?, ?) ORDER BY id LIMIT 1",
                                      "ii", plain_before, evidence_before);
    return database_number(self, row, error);
}

static gint64 bytes_in_use(Store *self, GError **error)
{
    Statement *row = database_prepare(self, error,
                                      "SELECT (page_count - freelist_count) * page_size FROM "
                                      "pragma_page_count, pragma_freelist_count, pragma_page_size",
                                      "");
    return database_number(self, row, error);
}

/* Against a run without evidence all runs count; against any other, only its like and graver. */
static gint64 run_too_much(Store *self, Evidence evidence, gint64 limit, GError **error)
{
    Statement *row = database_prepare(
        self, error,
        "WITH users AS (SELECT uid, sum(bytes) AS total FROM runs "
        "               WHERE ?1 = 0 OR (evidence >= ?1 AND " REMOVABLE ") GROUP BY uid) "
        "SELECT id FROM runs JOIN users USING (uid) WHERE evidence = ?1 AND " REMOVABLE
        " AND total >= (SELECT avg(total) FROM users)"
        " AND (?1 = 0 OR (SELECT sum(total) FROM users) > ?2) "
        "ORDER BY total DESC, bytes > ?2 DESC, id LIMIT 1",
        "ii", (gint64)evidence, limit);
    return database_number(self, row, error);
}

static gint64 choose_run(Store *store, const Retention *limits, Micros now, GError **error)
{
    g_autoptr(Reader) reader = reader_borrow(store);
    gint64 run = run_too_old(reader, now - limits->age, now - limits->evidence_age, error);
    if (run || *error || bytes_in_use(reader, error) <= limits->bytes)
        return run;

    for (Evidence evidence = EVIDENCE_NONE; evidence <= EVIDENCE_HIGH && !run && !*error;
         evidence++)
        run = run_too_much(reader, evidence, limits->bytes, error);
    return run;
}

/* Deletes a few rows of the runs that were removed. Returns false once none is left. */
static bool delete_some(Store *self, GError **error)
{
    static const char *const steps[] = {
        "DELETE FROM journal WHERE seq IN (SELECT seq FROM journal WHERE run IN removals LIMIT 32)",
        "DELETE FROM parts WHERE rowid IN (SELECT rowid FROM parts WHERE run IN removals LIMIT 8)",
        ("DELETE FROM terms WHERE rowid IN (SELECT rowid FROM terms WHERE kind IN ('path', 'host', "
         "'command') AND run IN removals LIMIT 8)"),
        "DELETE FROM removals WHERE run NOT IN (SELECT run FROM journal WHERE run IN removals)",
    };

    STORE_LOCKED(self);
    Statement *pending = database_prepare(self, error, "SELECT count(*) FROM removals", "");
    if (database_number(self, pending, error) == 0)
        return false;

    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (!database_finish(self, database_prepare(self, error, steps[i], ""), error))
            return false;
        if (sqlite3_changes(self->db) > 0)
            break;
    }
    return true;
}

/* Gives a few free pages back to the file system. Returns false once none is left. */
static bool shrink_some(Store *self, GError **error)
{
    STORE_LOCKED(self);
    Statement *free_pages =
        database_prepare(self, error,
                         "SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum "
                         "WHERE auto_vacuum > 0",
                         "");
    if (database_number(self, free_pages, error) == 0)
        return false;
    return database_finish(
        self, database_prepare(self, error, "PRAGMA incremental_vacuum(128)", ""), error);
}

/* Returns false when nothing is left to do. */
static bool prune_step(Store *self, const Retention *limits, Micros now, GError **error)
{
    if (delete_some(self, error))
        return true;

    gint64 run = *error ? 0 : choose_run(self, limits, now, error);
    if (run)
        return journal_remove_run(self, run, now, error);
    return !*error && shrink_some(self, error);
}

bool store_prune(Store *self, const Retention *limits, Micros patience, GError **error)
{
    GError *failure = NULL;
    Micros deadline = g_get_monotonic_time() + patience;
    bool more = true;
    while (more && g_get_monotonic_time() < deadline) {
        more = prune_step(self, limits, g_get_real_time(), &failure);
        if (more)
            g_usleep(PAUSE_MICROS);
    }
    return database_propagate(failure, error) && more;
}
