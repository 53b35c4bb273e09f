/* The store as one caller may see it: a user their own runs, an operator all. */
#include "userspace/daemon/requests.h"

/* A page is small, so that reading a long session holds up no hook. */
#define PAGE_BYTES ((gsize)512 << 10)
#define ENTRY_BYTES 256

static bool may_see(const Asking *asking, Json *session)
{
    return asking->is_operator ||
           (session && field_int(session, "uid") == connection_peer(asking->connection)->uid);
}

bool reading_sessions(const Asking *asking, GError **error)
{
    gint64 run = field_int(asking->fields, "run");
    bool own_latest = run == LATEST_RUN && !asking->is_operator;
    g_autoptr(Json) all = store_sessions(asking->daemon->store, own_latest ? EVERY_RUN : run,
                                         field_text(asking->fields, "prefix"), error);
    Json *visible = json_put(asking->reply, "sessions", json_object_new_array());
    for (gsize i = 0; i < items_count(all); i++) {
        Json *session = item_at(all, i);
        if (!may_see(asking, session))
            continue;
        if (own_latest && field_int(item_at(visible, 0), "run") != field_int(session, "run"))
            visible = json_put(asking->reply, "sessions", json_object_new_array());
        json_push(visible, json_object_get(session));
    }
    return all != NULL;
}

typedef struct {
    const Asking *asking;
    gsize bytes;
    gint64 run; /* the last one looked at */
    bool visible;
} Page;

static bool add_entry(const Entry *entry, void *data)
{
    Page *page = data;
    const Asking *asking = page->asking;
    if (entry->run != page->run) {
        g_autoptr(Json) sessions =
            asking->is_operator ? NULL
                                : store_sessions(asking->daemon->store, entry->run, NULL, NULL);
        page->visible = may_see(asking, item_at(sessions, 0));
        page->run = entry->run;
    }
    if (page->visible) {
        Json *row = json_push(field(asking->reply, "entries"), json_object_new_object());
        json_put_int(row, "seq", entry->seq);
        json_put_int(row, "run", entry->run);
        json_put_int(row, "session", entry->session);
        json_put_text(row, "kind", entry->kind);
        json_put_int(row, "time", entry->time);
        json_put_int(row, "count", entry->count);
        json_put_text(row, "text", entry->text);
    }
    page->bytes += ENTRY_BYTES + entry->length;
    if (page->bytes > PAGE_BYTES)
        json_put_int(asking->reply, "more_after", entry->seq);
    return page->bytes <= PAGE_BYTES;
}

bool reading_entries(const Asking *asking, GError **error)
{
    Json *fields = asking->fields;
    Query query = {field_int(fields, "run"), (int)field_int(fields, "session"),
                   field_text(fields, "kinds"), field_int(fields, "after"),
                   field_flag(fields, "counts_only")};
    Page page = {asking, 0, -1, false};
    json_put(asking->reply, "entries", json_object_new_array());
    return store_each(asking->daemon->store, &query, add_entry, &page, error);
}

bool reading_state(const Asking *asking, GError **error)
{
    return json_put(asking->reply, "items",
                    store_state(asking->daemon->store, field_text(asking->fields, "family"),
                                field_text(asking->fields, "name"), error));
}
