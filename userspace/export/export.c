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

static void start_again(Export *self, Json *saved, const char *why)
{
    log_message("%s, so the whole store is sent again", why);
    self->identity = feed_identity(self->store);
    self->receiver_is_new = false;
    json_object_object_del(saved, "seq");
    json_object_object_del(saved, "time");
    json_object_object_del(saved, "state");
}

static void check_cursor(Export *self, const Format *format, Json *saved)
{
    if (!streq(field_text(saved, "format") ?: format->name, format->name))
        start_again(self, saved, "the cursor is that of another kind of export");
    else if (field(saved, "time") &&
             !feed_has_reached(self->store, field_int(saved, "seq"), field_int(saved, "time")))
        start_again(self, saved, "the store lacks what was last exported");
    json_put_text(saved, "format", format->name);
}

/*
 * Returns how many items were sent, or -1. The format works on a copy of its state, which is kept
 * only if the batch was sent.
 */
static int send_batch(Export *self, const Format *format, Json *saved, bool *has_changed,
                      GError **error)
{
    self->is_fatal = store_is_gone(self->store);
    if (self->is_fatal) {
        fail(error, "%s has been removed or replaced; start the export again",
             store_path(self->store));
        return -1;
    }

    check_cursor(self, format, saved);
    gint64 seq = field_int(saved, "seq");
    g_autoptr(GPtrArray) items = feed_next(self->store, format->kinds, &seq, error);
    if (!items && format->tell_of_outage)
        format->tell_of_outage(self);
    if (!items)
        return -1;

    g_autoptr(Json) state = NULL;
    json_object_deep_copy(json_ensure_object(saved, "state"), &state, NULL);
    self->state = state;
    if (items->len)
        self->identity = feed_identity(self->store);
    if (!format->send(self, items, error))
        return -1;
    if (self->receiver_is_new) {
        start_again(self, saved, "the receiver is new");
        *has_changed = true;
        return 1;
    }
    *has_changed = items->len > 0 || (seq > 0 && !json_object_equal(state, field(saved, "state")));
    json_put_int(saved, "seq", seq);
    if (items->len)
        json_put_int(saved, "time", ((const FeedItem *)items->pdata[items->len - 1])->time);
    json_put(saved, "state", g_steal_pointer(&state));
    return (int)items->len;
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
            self->is_fatal = !file_broker_replace(cursor, object_text(saved), &failure);
        }
        tries = failure ? tries + 1 : 0;
        if (failure && (self->is_fatal || (!follow && tries == TRIES_ONCE))) {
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

/*
 * These are lists of what may leave, so that a member which is added later does not leave by
 * oversight.
 */
Json *export_without_text(const StoredFinding *finding)
{
    Json *kept = json_select(
        finding->json,
        "id merged_into kind also confidence ts session action subject "
        "program container pod rule count owasp atlas prevented recoverable state triage");
    Json *evidence = json_put(kept, "evidence", json_object_new_array());
    Json *said = finding->said ? finding->said->json : NULL;
    json_put(kept, "cause", json_select(finding->cause.json, "id source trust basis action"));
    json_put(kept, "said", json_select(said, "tool drift anomaly decision enforced"));
    EACH (const StoredEvidence, piece, finding->evidence)
        json_push(
            evidence,
            json_select(piece->json,
                        "ts kind pid program action path address port host bytes outcome count"));
    return kept;
}

static bool add_triage(const Export *self, gint64 run, StoredFinding *finding, GError **error)
{
    if (finding->merged_into)
        return true;
    g_autoptr(Json) records = triage_records(self->store, run, error);
    if (records)
        stored_finding_apply_triage(finding, records);
    return records != NULL;
}

static StoredFinding *exported_form(const Export *self, const FeedItem *item,
                                    const StoredFinding *finding, bool is_new)
{
    g_autofree char *title = g_strconcat(finding->kind ?: "merged", finding->subject ? ": " : NULL,
                                         finding->subject, NULL);
    g_autofree char *visible = text_visible(title);
    g_autoptr(Json) object =
        self->with_text ? json_object_get(finding->json) : export_without_text(finding);
    json_put_flag(object, "new", is_new);
    json_put_text(object, "title", visible);
    json_put_text(object, "host", self->host);
    if (item->session)
        json_put_text(object, "agent", item->session->agent);
    json_put_int(object, "seq", item->seq);
    json_put_int(object, "run", item->run);
    if (!finding->time)
        json_put_time(object, "ts", item->time);
    return stored_finding_new(object);
}

static gboolean has_id(const void *finding, const void *id)
{
    return streq(((const StoredFinding *)finding)->id, id);
}

/*
 * A later version of a finding takes the place of an earlier one. Its first version has a count of
 * 1.
 */
static bool add_finding(const Export *self, const FeedItem *item, GPtrArray *findings,
                        GError **error)
{
    g_autoptr(StoredFinding) stored = stored_finding_new(item->body);
    if (!stored->id)
        return true;
    if (!add_triage(self, item->run, stored, error))
        return false;

    guint index = findings->len;
    g_autoptr(StoredFinding) earlier = NULL;
    if (g_ptr_array_find_with_equal_func(findings, stored->id, has_id, &index))
        earlier = g_ptr_array_steal_index(findings, index);
    bool is_new = item->count == 1 || (earlier && earlier->is_new);
    g_ptr_array_insert(findings, (int)index, exported_form(self, item, stored, is_new));
    return true;
}

GPtrArray *export_findings(const Export *self, const GPtrArray *items, GError **error)
{
    g_autoptr(GPtrArray) findings = stored_findings_new();
    EACH (const FeedItem, item, items)
        if (streq(item->kind, "finding") && !add_finding(self, item, findings, error))
            return NULL;

    /* The receiver need not learn of a finding that was merged into another before it was sent. */
    for (guint i = findings->len; i-- > 0;) {
        const StoredFinding *finding = findings->pdata[i];
        if (finding->merged_into && finding->is_new)
            g_ptr_array_remove_index(findings, i);
    }
    return g_steal_pointer(&findings);
}
