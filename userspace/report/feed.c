#include "userspace/report/feed.h"

#include "userspace/store/triage.h"

#define BATCH_ENTRIES 512
#define BATCH_BYTES ((gsize)4 << 20)

typedef struct {
    Json *items;
    gsize bytes;
} Batch;

static bool add_entry(const Entry *entry, void *data)
{
    Batch *batch = data;
    Json *item = json_push(batch->items, json_object_new_object());
    json_put_int(item, "seq", entry->seq);
    json_put_text(item, "kind", entry->kind);
    json_put_int(item, "run", entry->run);
    json_put_int(item, "number", entry->session);
    json_put_int(item, "time", entry->time);
    json_put_int(item, "count", entry->count);
    json_put(item, "body", streq(entry->kind, "kernel") ? NULL : entry_object(entry));
    batch->bytes += entry->length;
    return items_count(batch->items) < BATCH_ENTRIES && batch->bytes < BATCH_BYTES;
}

static bool turn_into_finding(Store *store, Json *item, GError **error)
{
    GError *failure = NULL;
    gint64 run = field_int(item, "number");
    Json *finding = triage_finding_of(store, run, field(item, "body"), &failure);
    json_put_text(item, "kind", "finding");
    json_put_int(item, "run", run);
    json_put_int(item, "number", field_int(field(item, "body"), "number"));
    json_put_int(item, "count", 0);
    json_put(item, "body", finding);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

Json *feed_next(Store *store, const char *kinds, gint64 *cursor, GError **error)
{
    g_autoptr(Json) items = json_object_new_array();
    g_autoptr(Json) runs = json_object_new_object();
    if (!store_each(store, &(Query){EVERY_RUN, EVERY_SESSION, kinds, *cursor}, add_entry,
                    &(Batch){items, 0}, error))
        return NULL;
    for (gsize i = 0; i < items_count(items); i++) {
        Json *item = item_at(items, i);
        if (streq(field_text(item, "kind"), TRIAGE_KIND) && !turn_into_finding(store, item, error))
            return NULL;

        const char *run = field_text(item, "run");
        Json *sessions =
            field(runs, run)
                ?: json_put(runs, run, store_sessions(store, field_int(item, "run"), NULL, error));
        if (!sessions)
            return NULL;
        if (field_int(item, "number") >= 0)
            json_put(item, "session",
                     json_object_get(item_at(sessions, field_int(item, "number"))));
        *cursor = field_int(item, "seq");
    }
    return g_steal_pointer(&items);
}

static bool take_time(const Entry *entry, void *data)
{
    *(gint64 *)data = entry->time;
    return false;
}

gint64 feed_identity(Store *store)
{
    gint64 first = 0;
    store_each(store, &(Query){0, WHOLE_RUN, "ledger", 0, true}, take_time, &first, NULL);
    return first;
}
