/* Reads the store through the daemon. userspace/requests/store_request.c is the other end. */
#include "userspace/store/database.h"

static Json *ask_for(Store *self, Json *request, const char *name, GError **error)
{
    g_autoptr(Json) reply = client_ask(self->remote, request, error);
    return json_object_get(field(reply, name));
}

bool remote_each(Store *self, const Query *query, EntryFunc *visit, void *data, GError **error)
{
    for (gint64 after = query->after;;) {
        Json *request = client_request_new("entries");
        json_put_int(request, "run", query->run);
        json_put_int(request, "session", query->session);
        json_put_text(request, "kinds", query->kinds);
        json_put_int(request, "after", after);
        json_put_flag(request, "counts_only", query->counts_only);
        json_put_flag(request, "first_only", query->first_only);
        g_autoptr(Json) reply = client_ask(self->remote, request, error);
        Json *entries = field(reply, "entries");
        for (gsize i = 0; i < items_count(entries); i++) {
            Json *row = item_at(entries, i);
            Entry entry = {field_int(row, "seq"),          field_int(row, "run"),
                           (int)field_int(row, "session"), field_text(row, "kind"),
                           field_int(row, "time"),         field_int(row, "count"),
                           field_text(row, "text"),        strlen(field_text(row, "text"))};
            if (!visit(&entry, data) || query->first_only)
                return true;
        }
        if (!(after = field_int(reply, "more_after")))
            return reply != NULL;
    }
}

GPtrArray *remote_sessions(Store *self, gint64 run, const char *prefix, GError **error)
{
    Json *request = client_request_new("sessions");
    json_put_int(request, "run", run);
    json_put_text(request, "prefix", prefix);
    g_autoptr(Json) objects = ask_for(self, request, "sessions", error);
    GPtrArray *sessions = objects ? stored_sessions_new() : NULL;
    for (gsize i = 0; i < items_count(objects); i++)
        g_ptr_array_add(sessions, stored_session_from_json(item_at(objects, i)));
    return sessions;
}

Json *remote_state(Store *self, const char *family, const char *name, GError **error)
{
    Json *request = client_request_new("state");
    json_put_text(request, "family", family);
    json_put_text(request, "name", name);
    return ask_for(self, request, "items", error);
}
