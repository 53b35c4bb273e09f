#include "userspace/report/page.h"

#include "correlator/events/log_event.h"
#include "correlator/policy/policy.h"
#include "userspace/report/event_text.h"
#include "userspace/report/history.h"
#include "userspace/report/terminal.h"

#define INPUT_BYTES 32768
#define EVENTS_MAX 500000

EMBED_TEXT(page_body, "userspace/report/page/body.html");
EMBED_TEXT(page_style, "userspace/report/page/style.css");
EMBED_TEXT(page_timeline, "userspace/report/page/timeline.js");
EMBED_TEXT(page_script, "userspace/report/page/page.js");

typedef struct {
    GString *rows;
    const char *session;
    gint64 count;
    Json *data;
} Gathering;

static bool add_event(Json *event, void *data)
{
    Gathering *all = data;
    /* Past the limit, only the process tree and the network are kept. */
    if (++all->count > EVENTS_MAX &&
        is_one_of(field_text(event, "kind"), "open unlink rename read write")) {
        json_put_int(all->data, "omitted", field_int(all->data, "omitted") + 1);
        return true;
    }
    g_autofree char *detail = event_detail(event);
    g_autoptr(Json) row = json_object_new_array();
    json_push(row, json_object_new_int64(field_int(event, "ts") / 1000));
    json_push(row, json_object_new_int64(field_int(event, "pid")));
    json_push(row, json_object_new_string(all->session));
    json_push(row, json_object_new_string(field_text(event, "action") ?: ""));
    json_push(row, json_object_get(field(event, "kind")));
    json_push(row, json_object_new_string(detail));
    json_push(row, json_object_new_int64(field_int(event, "parent")));
    g_string_append_printf(all->rows, "%s%s", all->rows->len ? "," : "", object_text(row));
    log_progress("events", all->count);
    return true;
}

static bool add_entry(const Entry *entry, Json *session, void *data)
{
    Gathering *all = data;
    all->session = field_text(session, "id");
    if (streq(entry->kind, "kernel"))
        return entry_each_object(entry, add_event, all);
    g_autoptr(Json) run = entry_object(entry);
    g_autoptr(Policy) policy = policy_new(field_text(run, "policy"), "policy", NULL);
    if (policy)
        json_put_score(all->data, "threshold", policy->gate.threshold);
    return true;
}

static bool add_steps(const Selection *selection, Json *steps, GError **error)
{
    for (gsize i = 0; i < items_count(selection->sessions); i++) {
        g_autoptr(Selection) one =
            selection_of_session(selection->store, item_at(selection->sessions, i));
        g_autoptr(History) history = history_load(one, INPUT_BYTES, error);
        if (!history)
            return false;
        for (gsize j = 0; j < items_count(history->steps); j++)
            json_put_text(json_push(steps, json_object_get(item_at(history->steps, j))), "session",
                          history->session);
    }
    return true;
}

/* In JSON a < can only stand in a string, where its escape means the same and ends no script. */
static void append_data(GString *page, const char *text)
{
    for (gsize length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "<");
        g_string_append_len(page, text, (gssize)length);
        g_string_append(page, text[length] ? "\\u003c" : "");
    }
}

char *page_render(const Selection *selection, Json *report, GError **error)
{
    g_autoptr(Json) data = json_object_new_object();
    g_autoptr(GString) rows = g_string_new(NULL);
    json_put(data, "report", json_object_get(report));
    bool gathered = add_steps(selection, json_put(data, "steps", json_object_new_array()), error) &&
                    selection_each(selection, "run kernel", false, add_entry,
                                   &(Gathering){rows, .data = data}, error);
    log_progress(NULL, 0);
    if (!gathered)
        return NULL;
    g_autofree char *nonce = g_uuid_string_random();
    GString *page = g_string_new(NULL);
    g_string_append_printf(page,
                           "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
                           "content=\"width=device-width\">\n"
                           "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                           "script-src 'nonce-%s'; style-src 'nonce-%s'\">\n"
                           "<title>Sidelight report</title><style nonce=%s>%s</style>\n%s<script "
                           "type=application/json id=data>[",
                           nonce, nonce, nonce, page_style, page_body);
    append_data(page, object_text(data));
    append_data(g_string_append(page, ",["), rows->str);
    g_string_append_printf(page, "]]</script>\n<script nonce=%s>%s%s</script></html>\n", nonce,
                           page_timeline, page_script);
    return g_string_free(page, FALSE);
}
