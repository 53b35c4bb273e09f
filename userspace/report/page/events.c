#include "userspace/report/page/events.h"

#include "correlator/base/log.h"
#include "userspace/report/event_text.h"
#include "userspace/report/page/json.h"

#define FILE_KINDS "open unlink rename read write"

/* Events about files are kept until this share of the room is used, and others until the next. */
#define SHARE_FOR_FILES 0.55
#define SHARE_FOR_OTHERS 0.85

/*
 * Parsing is slow, so after this many events those about files are left out even if there is room.
 */
#define EVENTS_WITH_FILES_MAX 500000

typedef struct {
    gint64 milliseconds, pid, call;
} Row;

typedef struct {
    guint index;
    gint64 omitted;
    bool is_flagged;
} CallEvents;

typedef struct {
    gsize room;
    GHashTable *calls;        /* by action; "" stands for none */
    GHashTable *fact_indexes; /* by key */
    GString *facts, *rows;
    Row last;
    gint64 count;
} Writer;

static CallEvents *call_named(Writer *self, const char *action)
{
    CallEvents *call = g_hash_table_lookup(self->calls, action ?: "");
    if (call)
        return call;
    call = g_new(CallEvents, 1);
    *call = (CallEvents){g_hash_table_size(self->calls)};
    g_hash_table_insert(self->calls, g_strdup(action ?: ""), call);
    return call;
}

static void note_flagged_calls(Writer *self, const Report *report)
{
    EACH (const StoredDecision, decision, report->flagged)
        call_named(self, decision->id)->is_flagged = true;

    EACH (const StoredFinding, finding, report->findings)
        EACH (const StoredEvidence, piece, finding->evidence)
            if (piece->action)
                call_named(self, piece->action)->is_flagged = true;
}

static gint64 index_of_fact(Writer *self, const StoredEvent *event)
{
    const char *kind = event->kind ?: "";
    gint64 parent = event->parent;
    g_autofree char *detail = event_detail(event);
    g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT " %s %s", parent, kind, detail);
    void *known;
    if (g_hash_table_lookup_extended(self->fact_indexes, key, NULL, &known))
        return GPOINTER_TO_UINT(known);

    g_autoptr(Json) fact = json_object_new_array_ext(3);
    json_push(fact, json_object_new_string(kind));
    json_push(fact, json_object_new_string(detail));
    if (parent)
        json_push(fact, json_object_new_int64(parent));
    page_json_push(self->facts, fact);

    guint index = g_hash_table_size(self->fact_indexes);
    g_hash_table_insert(self->fact_indexes, g_steal_pointer(&key), GUINT_TO_POINTER(index));
    return index;
}

static bool has_room_for(const char *line, gsize length, void *data)
{
    Writer *self = data;
    log_progress("events", ++self->count);
    double share = (double)(self->facts->len + self->rows->len) / (double)MAX(self->room, 1);
    if (share < SHARE_FOR_FILES && self->count <= EVENTS_WITH_FILES_MAX)
        return true;

    g_autofree char *kind = member_peek(line, length, "kind");
    g_autofree char *action = member_peek(line, length, "action");
    CallEvents *call = call_named(self, action);
    bool is_of_file = is_one_of(kind, FILE_KINDS);
    bool fits = call->is_flagged ? share < (is_of_file ? SHARE_FOR_OTHERS : 1)
                                 : !is_of_file && share < SHARE_FOR_OTHERS;
    call->omitted += !fits;
    return fits;
}

static bool add_event(Json *line, void *data)
{
    Writer *self = data;
    StoredEvent event = stored_event_read(line);
    Row row = {event.time / 1000, event.pid, call_named(self, event.action)->index};
    g_string_append_printf(
        self->rows,
        "%s%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT,
        self->rows->len ? "," : "", row.milliseconds - self->last.milliseconds,
        row.pid - self->last.pid, row.call - self->last.call, index_of_fact(self, &event));
    self->last = row;
    return true;
}

static bool add_batch(const Entry *entry, const StoredSession *session, void *data)
{
    return !session || entry_each_wanted_object(entry, has_room_for, add_event, data);
}

static Json *describe_calls(GHashTable *calls)
{
    Json *all = json_object_new_array();
    GHashTableIter each;
    void *action;
    void *value;
    for (g_hash_table_iter_init(&each, calls); g_hash_table_iter_next(&each, &action, &value);) {
        const CallEvents *call = value;
        Json *pair = json_object_new_array_ext(2);
        json_push(pair, json_object_new_string(action));
        json_push(pair, json_object_new_int64(call->omitted));
        json_object_array_put_idx(all, call->index, pair);
    }
    return all;
}

bool page_events_append(GString *page, const Selection *session, const Report *report, gsize room,
                        GError **error)
{
    g_autoptr(GHashTable) calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) fact_indexes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) facts = g_string_new("[");
    g_autoptr(GString) rows = g_string_new(NULL);
    Writer writer = {room, calls, fact_indexes, facts, rows};
    note_flagged_calls(&writer, report);
    bool whole = selection_each(session, "kernel", false, add_batch, &writer, error);
    log_progress(NULL, 0);

    g_autoptr(Json) described = describe_calls(calls);
    g_string_append(page, "{\"calls\":");
    page_json_append(page, described);
    g_string_append(page, ",\"facts\":");
    g_string_append(page, facts->str);
    g_string_append(page, "],\"rows\":[");
    g_string_append(page, rows->str);
    g_string_append(page, "]}");
    return whole;
}
