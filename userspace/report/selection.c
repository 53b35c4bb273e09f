#include "userspace/report/selection.h"

static Selection *selection_new(Store *store, Json *sessions)
{
    Selection *self = g_new(Selection, 1);
    *self = (Selection){store, sessions};
    return self;
}

void selection_free(Selection *self)
{
    json_object_put(self->sessions);
    g_free(self);
}

Selection *selection_of_session(Store *store, Json *session)
{
    Selection *self = selection_new(store, json_object_new_array());
    json_push(self->sessions, json_object_get(session));
    return self;
}

Selection *selection_of_run(Store *store, gint64 run, GError **error)
{
    g_autoptr(Json) sessions = store_sessions(store, run, NULL, error);
    if (sessions && items_count(sessions) == 0)
        fail(error, "the store %s has no session yet", store_path(store));
    return items_count(sessions) ? selection_new(store, g_steal_pointer(&sessions)) : NULL;
}

static bool add_with_children(Selection *self, Json *session, GError **error)
{
    g_autoptr(Json) family = store_sessions(self->store, field_int(session, "run"), NULL, error);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (gsize i = 0; i < items_count(family); i++) {
        Json *member = item_at(family, i);
        gint64 number = field_int(member, "number");
        if (number == field_int(session, "number") ||
            (field(member, "parent") &&
             g_hash_table_contains(chosen, GINT_TO_POINTER(field_int(member, "parent"))))) {
            g_hash_table_add(chosen, GINT_TO_POINTER(number));
            json_push(self->sessions, json_object_get(member));
        }
    }
    return family != NULL;
}

Selection *selection_find(Store *store, const char *id, GError **error)
{
    if (!id)
        return selection_of_run(store, LATEST_RUN, error);
    g_autoptr(Json) found = store_sessions(store, EVERY_RUN, id, error);
    if (!found)
        return NULL;
    const char *name = field_text(item_at(found, 0), "id");
    const char *rival = NULL;
    for (gsize i = 0; i < items_count(found); i++) {
        const char *other = field_text(item_at(found, i), "id");
        name = streq(other, id) ? id : name;
        rival = streq(other, name) ? rival : other;
    }
    if (!name || (rival && !streq(name, id))) {
        if (name)
            fail(error, "\"%s\" could be session %s or %s; give more of the id", id, name, rival);
        else
            fail(error, "no session starts with \"%s\"; `sidelight sessions` lists them", id);
        return NULL;
    }
    /* A session that was resumed is in several runs. */
    g_autoptr(Selection) self = selection_new(store, json_object_new_array());
    for (gsize i = 0; i < items_count(found); i++)
        if (streq(field_text(item_at(found, i), "id"), name) &&
            !add_with_children(self, item_at(found, i), error))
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
    Json *session = g_hash_table_lookup(walk->sessions, GINT_TO_POINTER(entry->session));
    walk->stopped =
        (session || entry->session == WHOLE_RUN) && !walk->visit(entry, session, walk->data);
    return !walk->stopped;
}

bool selection_each(const Selection *self, const char *kinds, bool counts_only, SelectedFunc *visit,
                    void *data, GError **error)
{
    g_autoptr(GHashTable) sessions = g_hash_table_new(NULL, NULL);
    Walk walk = {sessions, visit, data, false};
    for (gsize i = 0; i < items_count(self->sessions) && !walk.stopped; i++) {
        Json *session = item_at(self->sessions, i);
        Query query = {field_int(session, "run"), (int)field_int(session, "number"), kinds, 0,
                       counts_only};
        g_hash_table_insert(sessions, GINT_TO_POINTER(query.session), session);
        if (field_int(item_at(self->sessions, i + 1), "run") == query.run)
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
