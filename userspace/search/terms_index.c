/* Fills the store's index of terms, and reads it. */
#include "userspace/search/terms.h"

#define STEP_BYTES ((gsize)32 << 20)

typedef struct {
    Store *store;
    GError *failure;
} Indexing;

static bool put_block(const Entry *block, void *data)
{
    Indexing *self = data;
    return self->failure || search_index_put(self->store, block, &self->failure);
}

/* A step that fails half-way leaves some terms in the index twice, which does no harm. */
static bool index_some(Store *store, UnindexedRun *run, bool *has_more, GError **error)
{
    Indexing indexing = {store};
    TermSource source = {run->run, run->indexed, STEP_BYTES};
    search_index_begin_writing(store);
    bool read = terms_extract(store, &source, put_block, &indexing, error);
    *has_more = source.stopped_early;
    gint64 indexed = run->has_ended && !*has_more ? INDEXED_WHOLLY : source.after;
    if (read && !indexing.failure && indexed > run->indexed)
        search_index_note_indexed(store, run->run, indexed, &indexing.failure);
    run->indexed = indexed;

    bool written = search_index_end_writing(store, indexing.failure ? NULL : &indexing.failure);
    if (indexing.failure)
        g_propagate_error(read ? error : NULL, indexing.failure);
    return read && written && !indexing.failure;
}

/*
 * The newest runs are indexed first, so that they don't wait behind a large store that was
 * upgraded.
 */
bool terms_index(Store *store, bool open_too, Micros patience, GError **error)
{
    Micros began = g_get_monotonic_time();
    g_autoptr(GArray) runs = search_index_unindexed_runs(store, error);
    for (guint i = runs ? runs->len : 0; i-- > 0;) {
        UnindexedRun *run = &g_array_index(runs, UnindexedRun, i);
        for (bool has_more = run->has_ended || open_too; has_more;) {
            if (g_get_monotonic_time() - began > patience)
                return true;
            if (!index_some(store, run, &has_more, error))
                return false;
        }
    }
    return false;
}

static bool note_run(gint64 run, int session, void *runs)
{
    g_hash_table_add(runs, GSIZE_TO_POINTER(run));
    return false;
}

/* The runs whose part of the index has that kind of term. */
static GHashTable *find_runs_indexed_for(Store *store, const TermVisit *visit, GError **error)
{
    if (visit->kind < TERM_TOOL)
        return g_hash_table_ref(visit->runs);
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    return search_index_each(store, term_kind_names[TERM_USE], note_run, NULL, runs, error)
               ? g_steal_pointer(&runs)
               : NULL;
}

/*
 * The unindexed runs are listed before the index is read, so that a run which is indexed in between
 * is not missed.
 */
bool terms_visit(Store *store, const TermVisit *visit, GError **error)
{
    g_autoptr(GArray) unindexed = search_index_unindexed_runs(store, error);
    g_autoptr(GHashTable) indexed = unindexed ? find_runs_indexed_for(store, visit, error) : NULL;
    if (!indexed || !search_index_each(store, term_kind_names[visit->kind], visit->is_wanted,
                                       visit->take, visit->data, error))
        return false;

    for (guint i = 0; i < unindexed->len; i++) {
        const UnindexedRun *run = &g_array_index(unindexed, UnindexedRun, i);
        void *id = GSIZE_TO_POINTER(run->run);
        if (g_hash_table_contains(visit->runs, id) && g_hash_table_contains(indexed, id) &&
            !terms_extract(store, &(TermSource){run->run, run->indexed}, visit->take, visit->data,
                           error))
            return false;
    }

    GHashTableIter each;
    g_hash_table_iter_init(&each, visit->runs);
    for (void *id; g_hash_table_iter_next(&each, &id, NULL);)
        if (!g_hash_table_contains(indexed, id) &&
            !terms_extract(store, &(TermSource){(gint64)GPOINTER_TO_SIZE(id)}, visit->take,
                           visit->data, error))
            return false;
    return true;
}
