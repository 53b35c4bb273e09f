#include "userspace/store/database.h"
#include "userspace/store/upkeep.h"

#define RUNS_AT_ONCE 32

static gint64 oldest_run(Store *self, bool with_evidence, Micros before, GError **error)
{
    return database_number(
        self,
        database_prepare(self, error,
                         "SELECT id FROM runs WHERE ended < ?2 AND id < (SELECT max(id) FROM runs) "
                         "AND EXISTS (SELECT 1 FROM journal WHERE run = runs.id AND kind IN "
                         "('finding', 'stopped')) = ?1 ORDER BY id LIMIT 1",
                         "ii", (gint64)with_evidence, before),
        error);
}

static gint64 choose_run(Store *self, const Retention *limits, Micros now, GError **error)
{
    bool over = database_number(
                    self,
                    database_prepare(self, error,
                                     "SELECT (page_count - freelist_count) * page_size FROM "
                                     "pragma_page_count, pragma_freelist_count, pragma_page_size",
                                     ""),
                    error) > limits->bytes;
    gint64 run = *error ? 0 : oldest_run(self, false, over ? G_MAXINT64 : now - limits->age, error);
    return run || *error
               ? run
               : oldest_run(self, true, over ? G_MAXINT64 : now - limits->evidence_age, error);
}

bool store_prune(Store *self, const Retention *limits, Micros now, GError **error)
{
    GError *failure = NULL;
    int removed = 0;
    for (gint64 run;
         removed < RUNS_AT_ONCE && !failure && (run = choose_run(self, limits, now, &failure));
         removed++)
        journal_remove_run(self, run, now, &failure);
    if (removed && !failure)
        database_finish(self, database_prepare(self, &failure, "PRAGMA incremental_vacuum", ""),
                        &failure);
    return database_propagate(failure, error);
}
