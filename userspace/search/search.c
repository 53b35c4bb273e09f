#include "userspace/search/search.h"

#include "correlator/events/log_event.h"
#include "userspace/search/matcher.h"

typedef struct {
    char *terms[SEARCHED_KIND_COUNT];
} Found;

struct Search {
    Matcher *matchers[SEARCHED_KIND_COUNT];
    GHashTable *found; /* by key */
};

static void found_free(void *data)
{
    for (int kind = 0; kind < SEARCHED_KIND_COUNT; kind++)
        g_free(((Found *)data)->terms[kind]);
    g_free(data);
}

void search_free(Search *self)
{
    for (int kind = 0; kind < SEARCHED_KIND_COUNT; kind++)
        g_clear_pointer(&self->matchers[kind], matcher_free);
    g_hash_table_unref(self->found);
    g_free(self);
}

Search *search_new(const SearchQuery *query, GError **error)
{
    g_autoptr(Search) self = g_new0(Search, 1);
    self->found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, found_free);
    bool asks = false;
    for (int kind = 0; kind < SEARCHED_KIND_COUNT; kind++) {
        const char *wanted = query->wanted[kind];
        if (wanted && !(self->matchers[kind] = matcher_new(kind, wanted, error)))
            return NULL;
        asks |= wanted != NULL;
    }
    if (!asks)
        fail(error, "say what to look for, with --path, --host, --command or --tool");
    return asks ? g_steal_pointer(&self) : NULL;
}

static bool still_lacks(const Search *self, const char *key, int kind)
{
    const Found *found = g_hash_table_lookup(self->found, key);
    return kind >= 0 && kind < SEARCHED_KIND_COUNT && self->matchers[kind] &&
           !(found && found->terms[kind]);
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
    for (int kind = 0; found && kind < SEARCHED_KIND_COUNT; kind++) {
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

static bool is_wanted(gint64 run, int session, void *data)
{
    const Pass *pass = data;
    const char *id = g_hash_table_lookup(pass->ids, stored_session_place(run, session));
    return id && still_lacks(pass->search, id, pass->kind);
}

static bool take_block(const Entry *block, void *data)
{
    const Pass *pass = data;
    const char *id =
        g_hash_table_lookup(pass->ids, stored_session_place(block->run, block->session));
    if (id)
        search_take_block(pass->search, id, block);
    return true;
}

static bool look_through(Store *store, Pass *pass, GHashTable *visible_runs, GError **error)
{
    for (pass->kind = 0; pass->kind < SEARCHED_KIND_COUNT; pass->kind++) {
        TermVisit visit = {pass->kind, visible_runs, is_wanted, take_block, pass};
        if (pass->search->matchers[pass->kind] && !terms_visit(store, &visit, error))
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
        g_hash_table_insert(ids, stored_session_place(run, session->number), (char *)session->id);
    }
    if (!look_through(store, &(Pass){search, ids}, runs, error))
        return NULL;
    return list_found(search, visible);
}
