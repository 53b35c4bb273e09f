#include "userspace/search/search.h"

#include "correlator/events/log_event.h"
#include "userspace/search/matcher.h"
#include "userspace/store/search_index.h"

typedef struct {
    char *terms[TERM_KIND_COUNT];
} Found;

struct Search {
    Matcher *matchers[TERM_KIND_COUNT];
    GHashTable *found; /* by key */
};

static void found_free(void *data)
{
    for (int kind = 0; kind < TERM_KIND_COUNT; kind++)
        g_free(((Found *)data)->terms[kind]);
    g_free(data);
}

void search_free(Search *self)
{
    for (int kind = 0; kind < TERM_KIND_COUNT; kind++)
        g_clear_pointer(&self->matchers[kind], matcher_free);
    g_hash_table_unref(self->found);
    g_free(self);
}

Search *search_new(const SearchQuery *query, GError **error)
{
    g_autoptr(Search) self = g_new0(Search, 1);
    self->found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, found_free);
    bool asks = false;
    for (int kind = 0; kind < TERM_KIND_COUNT; kind++) {
        const char *wanted = query->wanted[kind];
        if (wanted && !(self->matchers[kind] = matcher_new(kind, wanted, error)))
            return NULL;
        asks |= wanted != NULL;
    }
    if (!asks)
        fail(error, "say what to look for, with --path, --host or --command");
    return asks ? g_steal_pointer(&self) : NULL;
}

static bool still_lacks(const Search *self, const char *key, int kind)
{
    const Found *found = g_hash_table_lookup(self->found, key);
    return kind >= 0 && self->matchers[kind] && !(found && found->terms[kind]);
}

void search_take_block(Search *self, const char *key, const Entry *block)
{
    int kind = name_index(term_kind_names, block->kind);
    char *term = still_lacks(self, key, kind)
                     ? matcher_find(self->matchers[kind], block->text, block->length)
                     : NULL;
    if (!term)
        return;

    if (!g_hash_table_contains(self->found, key))
        g_hash_table_insert(self->found, g_strdup(key), g_new0(Found, 1));
    ((Found *)g_hash_table_lookup(self->found, key))->terms[kind] = term;
}

Json *search_matches_of(const Search *self, const char *key)
{
    const Found *found = g_hash_table_lookup(self->found, key);
    g_autoptr(Json) matches = found ? json_object_new_object() : NULL;
    for (int kind = 0; found && kind < TERM_KIND_COUNT; kind++) {
        if (still_lacks(self, key, kind))
            return NULL;
        if (found->terms[kind])
            json_put_text(matches, term_kind_names[kind], found->terms[kind]);
    }
    return g_steal_pointer(&matches);
}

/* A search through one store. Sessions are keyed by id, since a resumed one has several runs. */
typedef struct {
    Search *search;
    GHashTable *ids; /* by run and number, of those that the caller may see */
    int kind;
} Pass;

static void *place_of(gint64 run, gint64 number)
{
    return GSIZE_TO_POINTER((gsize)run << 32 | (guint32)number);
}

static bool is_wanted(gint64 run, int session, void *data)
{
    const Pass *pass = data;
    const char *id = g_hash_table_lookup(pass->ids, place_of(run, session));
    return id && still_lacks(pass->search, id, pass->kind);
}

static bool take_block(const Entry *block, void *data)
{
    const Pass *pass = data;
    const char *id = g_hash_table_lookup(pass->ids, place_of(block->run, block->session));
    if (id)
        search_take_block(pass->search, id, block);
    return true;
}

/*
 * The unindexed runs are listed before the index is read, so that a run which is indexed in between
 * is not missed.
 */
static bool look_through(Store *store, Pass *pass, GHashTable *visible_runs, GError **error)
{
    g_autoptr(GArray) unindexed = search_index_unindexed_runs(store, error);
    if (!unindexed)
        return false;
    for (pass->kind = 0; pass->kind < TERM_KIND_COUNT; pass->kind++)
        if (pass->search->matchers[pass->kind] &&
            !search_index_each(store, term_kind_names[pass->kind], is_wanted, take_block, pass,
                               error))
            return false;

    for (guint i = 0; i < unindexed->len; i++) {
        const UnindexedRun *run = &g_array_index(unindexed, UnindexedRun, i);
        if (g_hash_table_contains(visible_runs, GSIZE_TO_POINTER(run->run)) &&
            !terms_extract(store, &(TermSource){run->run, run->indexed}, take_block, pass, error))
            return false;
    }
    return true;
}

static int earliest_first(const void *a, const void *b)
{
    gint64 one = (*(const StoredSession *const *)a)->started;
    gint64 other = (*(const StoredSession *const *)b)->started;
    return (one > other) - (one < other);
}

static Json *list_found(Search *search, GPtrArray *sessions)
{
    Json *results = json_object_new_array();
    g_ptr_array_sort(sessions, earliest_first);
    EACH (const StoredSession, session, sessions) {
        const char *id = session->id;
        Json *matches = search_matches_of(search, id);
        if (!matches)
            continue;

        Json *result = json_push(results, json_object_new_object());
        json_put_text(result, "session", session->id);
        json_put_text(result, "agent", session->agent);
        json_put_time(result, "started", session->started);
        json_put(result, "matches", matches);
        g_hash_table_remove(search->found, id);
    }
    return results;
}

Json *search_store(Store *store, const SearchQuery *query, gint64 uid, GError **error)
{
    g_autoptr(Search) search = search_new(query, error);
    g_autoptr(GPtrArray) all = search ? store_sessions(store, EVERY_RUN, NULL, error) : NULL;
    if (!all)
        return NULL;

    g_autoptr(GPtrArray) visible = g_ptr_array_new();
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    EACH (StoredSession, session, all) {
        gint64 run = session->run;
        if (uid >= 0 && session->uid != uid)
            continue;
        g_ptr_array_add(visible, session);
        g_hash_table_add(runs, GSIZE_TO_POINTER(run));
        g_hash_table_insert(ids, place_of(run, session->number), (char *)session->id);
    }
    if (!look_through(store, &(Pass){search, ids}, runs, error))
        return NULL;
    return list_found(search, visible);
}
