#include "userspace/report/selection.h"

static Selection *selection_new(Store *store, GPtrArray *sessions)
{
    Selection *self = g_new(Selection, 1);
    *self = (Selection){store, sessions};
    return self;
}

void selection_free(Selection *self)
{
    g_ptr_array_unref(self->sessions);
    g_free(self);
}

Selection *selection_of_session(Store *store, const StoredSession *session)
{
    Selection *self = selection_new(store, stored_sessions_new());
    g_ptr_array_add(self->sessions, stored_session_ref(session));
    return self;
}

Selection *selection_of_run(Store *store, gint64 run, GError **error)
{
    g_autoptr(GPtrArray) sessions = store_sessions(store, run, NULL, error);
    if (!sessions)
        return NULL;
    if (sessions->len == 0) {
        fail(error, "the store %s has no session yet", store_path(store));
        return NULL;
    }
    return selection_new(store, g_steal_pointer(&sessions));
}

static bool add_with_children(Selection *self, const StoredSession *session, GError **error)
{
    g_autoptr(GPtrArray) family = store_sessions(self->store, session->run, NULL, error);
    if (!family)
        return false;

    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    EACH (const StoredSession, member, family) {
        if (member->number != session->number &&
            !g_hash_table_contains(chosen, GINT_TO_POINTER(member->parent)))
            continue;
        g_hash_table_add(chosen, GINT_TO_POINTER(member->number));
        g_ptr_array_add(self->sessions, stored_session_ref(member));
    }
    return true;
}

/* The one id among `found` that `prefix` stands for. An id that is given whole wins. */
static const char *choose_id(const GPtrArray *found, const char *prefix, GError **error)
{
    const char *first = NULL;
    const char *rival = NULL;
    EACH (const StoredSession, session, found) {
        if (streq(session->id, prefix))
            return prefix;
        first = first ?: session->id;
        rival = streq(session->id, first) ? rival : session->id;
    }
    if (!first)
        fail(error, "no session starts with \"%s\"; `sidelight sessions` lists them", prefix);
    else if (rival)
        fail(error, "\"%s\" could be session %s or %s; give more of the id", prefix, first, rival);
    return rival ? NULL : first;
}

Selection *selection_find(Store *store, const char *id, GError **error)
{
    if (!id)
        return selection_of_run(store, LATEST_RUN, error);
    g_autoptr(GPtrArray) found = store_sessions(store, EVERY_RUN, id, error);
    const char *whole_id = found ? choose_id(found, id, error) : NULL;
    if (!whole_id)
        return NULL;

    /* A session that was resumed is in several runs. */
    g_autoptr(Selection) self = selection_new(store, stored_sessions_new());
    EACH (const StoredSession, session, found)
        if (streq(session->id, whole_id) && !add_with_children(self, session, error))
            return NULL;
    return g_steal_pointer(&self);
}

typedef struct {
    GHashTable *sessions; /* of one run, by number */
    SelectedFunc *visit;
    void *data;
    bool stopped;
} Walk;

static bool visit_if_selected(const Entry *entry, void *data)
{
    Walk *walk = data;
    const StoredSession *session =
        g_hash_table_lookup(walk->sessions, GINT_TO_POINTER(entry->session));
    walk->stopped =
        (session || entry->session == WHOLE_RUN) && !walk->visit(entry, session, walk->data);
    return !walk->stopped;
}

bool selection_each(const Selection *self, const char *kinds, bool counts_only, SelectedFunc *visit,
                    void *data, GError **error)
{
    g_autoptr(GHashTable) sessions = g_hash_table_new(NULL, NULL);
    Walk walk = {sessions, visit, data, false};
    for (gsize i = 0; i < self->sessions->len && !walk.stopped; i++) {
        StoredSession *session = self->sessions->pdata[i];
        bool is_last = i + 1 == self->sessions->len;
        const StoredSession *next = is_last ? NULL : self->sessions->pdata[i + 1];
        Query query = {session->run, session->number, kinds, 0, counts_only};
        g_hash_table_insert(sessions, GINT_TO_POINTER(query.session), session);
        if (!is_last && next->run == session->run)
            continue;
        Query whole = query;
        whole.session = g_hash_table_size(sessions) > 1 ? EVERY_SESSION : WHOLE_RUN;
        if (!store_each(self->store, &whole, visit_if_selected, &walk, error) ||
            (whole.session == WHOLE_RUN && !walk.stopped &&
             !store_each(self->store, &query, visit_if_selected, &walk, error)))
            return false;
        g_hash_table_remove_all(sessions);
    }
    return true;
}
