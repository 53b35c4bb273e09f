#include "userspace/report/page_events.h"

#include "correlator/base/log.h"
#include "userspace/report/event_text.h"
#include "userspace/report/page_json.h"

#define FILE_KINDS "open unlink rename read write"

/* Past either of these, only the process tree and the network are kept. */
#define EVENTS_WITH_FILES_MAX 500000
#define SHARE_WITH_FILES 0.6

/* A JSON array in which each item is once. */
typedef struct {
    GString *json;
    GHashTable *indexes; /* by key */
} Table;

typedef struct {
    gint64 milliseconds, pid, call;
} Row;

typedef struct {
    gsize room;
    Table calls, facts;
    GString *rows;
    Row last;
    Json *session;
    gint64 count, omitted;
} Writer;

static Table table_new(void)
{
    return (Table){g_string_new("["), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

static void table_clear(Table *self)
{
    g_string_free(self->json, TRUE);
    g_hash_table_unref(self->indexes);
}

/* The index of the item [first, second, number]. A number of 0 is left out. */
static gint64 table_index(Table *self, const char *first, const char *second, gint64 number)
{
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_FORMAT " %zu %s%s", number, strlen(first), first, second);
    void *known;
    if (g_hash_table_lookup_extended(self->indexes, key, NULL, &known))
        return GPOINTER_TO_UINT(known);

    g_autoptr(Json) item = json_object_new_array_ext(3);
    json_push(item, json_object_new_string(first));
    json_push(item, json_object_new_string(second));
    if (number)
        json_push(item, json_object_new_int64(number));
    page_json_push(self->json, item);

    guint index = g_hash_table_size(self->indexes);
    g_hash_table_insert(self->indexes, g_steal_pointer(&key), GUINT_TO_POINTER(index));
    return index;
}

static bool has_room_for(const char *line, gsize length, void *data)
{
    Writer *self = data;
    log_progress("events", ++self->count);
    gsize used = self->calls.json->len + self->facts.json->len + self->rows->len;
    if (self->count <= EVENTS_WITH_FILES_MAX &&
        (double)used < SHARE_WITH_FILES * (double)self->room)
        return true;

    g_autofree char *kind = member_peek(line, length, "kind");
    bool fits = used < self->room && !is_one_of(kind, FILE_KINDS);
    self->omitted += !fits;
    return fits;
}

static bool add_event(Json *event, void *data)
{
    Writer *self = data;
    g_autofree char *detail = event_detail(event);
    gint64 fact = table_index(&self->facts, field_text(event, "kind") ?: "", detail,
                              field_int(event, "parent"));
    Row row = {field_int(event, "ts") / 1000, field_int(event, "pid"),
               table_index(&self->calls, field_text(self->session, "id"),
                           field_text(event, "action") ?: "", 0)};

    g_string_append_printf(self->rows,
                           "%s%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT
                           ",%" G_GINT64_FORMAT,
                           self->rows->len ? "," : "", row.milliseconds - self->last.milliseconds,
                           row.pid - self->last.pid, row.call - self->last.call, fact);
    self->last = row;
    return true;
}

static bool add_batch(const Entry *entry, Json *session, void *data)
{
    Writer *self = data;
    self->session = session;
    return !session || entry_each_wanted_object(entry, has_room_for, add_event, self);
}

bool page_events_append(GString *page, const Selection *selection, gsize room, GError **error)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    Writer writer = {room, table_new(), table_new(), rows};
    bool whole = selection_each(selection, "kernel", false, add_batch, &writer, error);
    log_progress(NULL, 0);

    g_string_append_printf(page, "{\"omitted\":%" G_GINT64_FORMAT ",\"calls\":", writer.omitted);
    g_string_append(page, writer.calls.json->str);
    g_string_append(page, "],\"facts\":");
    g_string_append(page, writer.facts.json->str);
    g_string_append(page, "],\"rows\":[");
    g_string_append(page, rows->str);
    g_string_append(page, "]}");
    table_clear(&writer.calls);
    table_clear(&writer.facts);
    return whole;
}
