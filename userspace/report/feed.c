#include "userspace/report/feed.h"

#include "userspace/store/triage.h"

#define BATCH_ENTRIES 512
#define BATCH_BYTES ((gsize)4 << 20)

typedef struct {
    GPtrArray *items;
    gsize bytes;
} Batch;

static void item_free(void *data)
{
    FeedItem *item = data;
    g_free((char *)item->kind);
    json_object_put(item->body);
    g_clear_pointer(&item->session, stored_session_unref);
    g_free(item);
}

static bool add_entry(const Entry *entry, void *data)
{
    Batch *batch = data;
    FeedItem item = {entry->seq,  entry->run,  entry->session, g_strdup(entry->kind),
                     entry->time, entry->count};
    item.body = streq(entry->kind, "kernel") ? NULL : entry_object(entry);
    g_ptr_array_add(batch->items, g_memdup2(&item, sizeof item));
    batch->bytes += entry->length;
    return batch->items->len < BATCH_ENTRIES && batch->bytes < BATCH_BYTES;
}

/* A triage entry has the run that it is about in the place of a session's number. */
static bool turn_into_finding(Store *store, FeedItem *item, GError **error)
{
    GError *failure = NULL;
    g_autoptr(Json) record = item->body;
    set_text((char **)&item->kind, "finding");
    item->run = item->number;
    item->number = (int)field_int(record, "number");
    item->count = 0;
    item->body = triage_finding_of(store, item->run, record, &failure);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

/* `known` maps each run that has been looked up to its sessions. */
static bool find_session(Store *store, GHashTable *known, FeedItem *item, GError **error)
{
    GPtrArray *sessions = g_hash_table_lookup(known, GSIZE_TO_POINTER(item->run));
    if (!sessions) {
        sessions = store_sessions(store, item->run, NULL, error);
        if (!sessions)
            return false;
        g_hash_table_insert(known, GSIZE_TO_POINTER(item->run), sessions);
    }
    const StoredSession *session = stored_sessions_at(sessions, item->number);
    item->session = session ? stored_session_ref(session) : NULL;
    return true;
}

GPtrArray *feed_next(Store *store, const char *kinds, gint64 *cursor, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);
    if (!store_each(store, &(Query){EVERY_RUN, EVERY_SESSION, kinds, *cursor}, add_entry,
                    &(Batch){items, 0}, error))
        return NULL;

    g_autoptr(GHashTable) known =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    EACH (FeedItem, item, items) {
        if (streq(item->kind, TRIAGE_KIND) && !turn_into_finding(store, item, error))
            return NULL;
        if (!find_session(store, known, item, error))
            return NULL;
        *cursor = item->seq;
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

static bool take_place(const Entry *entry, void *data)
{
    *(Entry *)data = (Entry){.seq = entry->seq, .time = entry->time};
    return false;
}

bool feed_has_reached(Store *store, gint64 seq, Micros time)
{
    Entry next = {0};
    Query query = {EVERY_RUN, EVERY_SESSION, NULL, seq - 1, true, true};
    if (!store_each(store, &query, take_place, &next, NULL))
        return true;
    return next.seq > seq || (next.seq == seq && next.time == time);
}
