/*
 * Keeps the store within its limits. Only runs that have ended are removed, and never the latest.
 *
 * A run is removed when it is too old. Its age is measured by the steady clock, so that a wall
 * clock which is wrong for a while, now or when the run was recorded, deletes nothing.
 *
 * Runs are also removed while the store is too large. Those with the mildest evidence go first, a
 * run with evidence never makes room for an open run, and only users who take more than an equal
 * share lose runs.
 */
#include "userspace/store/retention.h"
#include "userspace/store/age_marks.h"
#include "userspace/store/database.h"

#define PAUSE_MICROS 100

#define REMOVABLE "ended IS NOT NULL AND id < (SELECT max(id) FROM runs)"

/* A run is past an age limit if it ended by this entry of the journal, and before this time. */
typedef struct {
    gint64 seq;
    Micros wall;
} Cutoff;

/* What one call of store_prune() goes by. */
typedef struct {
    Cutoff plain, with_evidence;
    Micros wall_now;
    gint64 bytes;
} Limits;

/* The wall clock can only delay a removal, and not even that if it puts the run in the future. */
static gint64 run_too_old(Store *self, const Limits *limits, GError **error)
{
    Statement *row = database_prepare(
        self, error,
        "SELECT id FROM runs WHERE " REMOVABLE " AND (ended < iif(evidence = 0, ?, ?) OR ended > ?)"
        " AND (SELECT max(seq) FROM journal WHERE run = runs.id AND session = -1 AND kind = 'end')"
        " <= iif(evidence = 0, ?, ?) ORDER BY id LIMIT 1",
        "iiiii", limits->plain.wall, limits->with_evidence.wall, limits->wall_now,
        limits->plain.seq, limits->with_evidence.seq);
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

/*
 * The run with that evidence which should make room next, or 0. A run without evidence may go
 * whenever the store is too large. Any other may go only if the removable runs with at least its
 * evidence are too large by themselves.
 */
static gint64 run_to_make_room(Store *self, Evidence evidence, gint64 limit, GError **error)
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

static gint64 choose_run(Store *store, const Limits *limits, GError **error)
{
    g_autoptr(Reader) reader = reader_borrow(store);
    gint64 run = run_too_old(reader, limits, error);
    if (run || *error || bytes_in_use(reader, error) <= limits->bytes)
        return run;

    for (Evidence evidence = EVIDENCE_NONE; evidence <= EVIDENCE_HIGH && !run && !*error;
         evidence++)
        run = run_to_make_room(reader, evidence, limits->bytes, error);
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
static bool prune_step(Store *self, const Limits *limits, GError **error)
{
    if (delete_some(self, error))
        return true;

    gint64 run = *error ? 0 : choose_run(self, limits, error);
    if (run)
        return journal_remove_run(self, run, limits->wall_now, error);
    return !*error && shrink_some(self, error);
}

static Limits find_limits(Store *self, const Retention *retention, ClockReading now)
{
    Micros steady = store_steady_time(self, now);
    g_autoptr(GArray) marks = age_marks_update(self, steady);
    return (Limits){
        .plain = {age_marks_seq_at(marks, steady - retention->age), now.wall - retention->age},
        .with_evidence = {age_marks_seq_at(marks, steady - retention->evidence_age),
                          now.wall - retention->evidence_age},
        .wall_now = now.wall,
        .bytes = retention->bytes,
    };
}

bool store_prune(Store *self, const Retention *retention, ClockReading now, Micros patience,
                 GError **error)
{
    Limits limits = find_limits(self, retention, now);
    GError *failure = NULL;
    Micros deadline = g_get_monotonic_time() + patience;
    bool more = true;
    while (more && g_get_monotonic_time() < deadline) {
        more = prune_step(self, &limits, &failure);
        if (more)
            g_usleep(PAUSE_MICROS);
    }
    return database_propagate(failure, error) && more;
}
