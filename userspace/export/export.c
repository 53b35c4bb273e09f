#include "userspace/export/export.h"

#include "correlator/events/log_event.h"
#include "userspace/probe/file_broker.h"
#include "userspace/report/terminal.h"
#include "userspace/store/triage.h"

#define PAUSE SECOND
#define FIRST_BACK_OFF (SECOND / 2)
#define BACK_OFF_MAX (60 * SECOND)
#define TRIES_ONCE 7

/* Returns an empty object if there is no cursor yet, or if it belongs to another store. */
static Json *load_cursor(const char *path, gint64 identity, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) text = path ? file_broker_read(path, &failure) : NULL;
    if (!path || g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return json_object_new_object();

    g_autoptr(Json) saved = text ? object_parse(text->str, text->len, &failure) : NULL;
    if (!saved) {
        fail(error, "the cursor %s, whose removal would send everything again: %s", path,
             failure->message);
        return NULL;
    }
    return field_int(saved, "store") == identity ? g_steal_pointer(&saved)
                                                 : json_object_new_object();
}

/* Returns how many items were sent, or -1. The state moves on only with the cursor. */
static int send_batch(Export *self, const Format *format, Json *saved, bool *has_changed,
                      GError **error)
{
    gint64 seq = field_int(saved, "seq");
    g_autoptr(Json) items = feed_next(self->store, format->kinds, &seq, error);
    g_autoptr(Json) state = NULL;
    json_object_deep_copy(json_ensure_object(saved, "state"), &state, NULL);
    self->state = state;
    if (items_count(items))
        self->identity = feed_identity(self->store);
    if (!items || !format->send(self, items, error))
        return -1;
    *has_changed =
        items_count(items) > 0 || (seq > 0 && !json_object_equal(state, field(saved, "state")));
    json_put_int(saved, "seq", seq);
    json_put(saved, "state", g_steal_pointer(&state));
    return (int)items_count(items);
}

bool export_run(Export *self, const Format *format, const char *cursor, bool follow, GError **error)
{
    self->identity = feed_identity(self->store);
    g_autoptr(Json) saved = load_cursor(cursor, self->identity, error);
    bool done = false;
    for (int tries = 0; saved && !done;) {
        g_autoptr(GError) failure = NULL;
        self->wait = 0;
        bool has_changed = false;
        int sent = send_batch(self, format, saved, &has_changed, &failure);
        if (has_changed && cursor) {
            json_put_int(saved, "store", self->identity);
            self->hopeless = !file_broker_replace(cursor, object_text(saved), &failure);
        }
        tries = failure ? tries + 1 : 0;
        if (failure && (self->hopeless || (!follow && tries == TRIES_ONCE))) {
            g_propagate_error(error, g_steal_pointer(&failure));
            break;
        }
        Micros pause =
            (Micros)((double)MIN(FIRST_BACK_OFF << MIN(MAX(tries, 1) - 1, 8), BACK_OFF_MAX) *
                     g_random_double_range(0.75, 1));
        if (failure)
            log_message("%s; trying again", failure->message);
        done = sent == 0 && !follow;
        if (sent <= 0 && !done)
            g_usleep(failure ? MAX(pause, MIN(self->wait, 3600) * SECOND) : PAUSE);
    }
    if (format->finish)
        format->finish(self);
    if (done && self->refused)
        return fail(error, "the receiver refused %" G_GINT64_FORMAT " record%s, and took the rest",
                    self->refused, plural(self->refused));
    return done;
}

static Json *only(Json *object, const char *members)
{
    if (!object)
        return NULL;
    Json *kept = json_object_new_object();
    json_object_object_foreach (object, name, value)
        if (is_one_of(name, members))
            json_put(kept, name, json_object_get(value));
    return kept;
}

/* A list of what may leave, so that no new member leaves by oversight. */
Json *export_without_text(Json *finding)
{
    Json *kept =
        only(finding, "id merged_into kind also confidence ts session action subject "
                      "program container pod rule count owasp atlas prevented state triage");
    Json *evidence = json_put(kept, "evidence", json_object_new_array());
    json_put(kept, "cause", only(field(finding, "cause"), "id source trust basis action"));
    json_put(kept, "said", only(field(finding, "said"), "tool drift anomaly decision enforced"));
    for (gsize i = 0; i < items_count(field(finding, "evidence")); i++)
        json_push(evidence,
                  only(item_at(field(finding, "evidence"), i),
                       "ts kind pid program action path address port host bytes outcome count"));
    return kept;
}

static bool add_triage(const Export *self, Json *item, GError **error)
{
    if (field(field(item, "body"), "merged_into"))
        return true;
    g_autoptr(Json) records = triage_records(self->store, field_int(item, "run"), error);
    if (records)
        triage_apply(field(item, "body"), records);
    return records != NULL;
}

Json *export_findings(const Export *self, Json *items, GError **error)
{
    g_autoptr(Json) by_id = json_object_new_object();
    for (gsize i = 0; i < items_count(items); i++) {
        Json *item = item_at(items, i);
        Json *body = field(item, "body");
        const char *id = field_text(body, "id");
        if (!streq(field_text(item, "kind"), "finding") || !id)
            continue;
        if (!add_triage(self, item, error))
            return NULL;

        bool fresh = field_int(item, "count") == 1 || field_flag(field(by_id, id), "new");
        const char *subject = field_text(body, "subject");
        g_autofree char *title =
            g_strconcat(field_text(body, "kind") ?: "merged", subject ? ": " : NULL, subject, NULL);
        g_autofree char *visible = text_visible(title);
        Json *finding = json_put(
            by_id, id, self->with_text ? json_object_get(body) : export_without_text(body));
        json_put_flag(finding, "new", fresh);
        json_put_text(finding, "title", visible);
        json_put_text(finding, "host", self->host);
        json_put_copy(finding, "agent", field(item, "session"), "agent");
        json_put_copy(finding, "seq", item, "seq");
        json_put_copy(finding, "run", item, "run");
        if (!field(finding, "ts"))
            json_put_time(finding, "ts", field_int(item, "time"));
    }
    Json *findings = json_object_new_array();
    json_object_object_foreach (by_id, id, finding)
        if (id && !(field(finding, "merged_into") && field_flag(finding, "new")))
            json_push(findings, json_object_get(finding));
    return findings;
}
