/*
 * Publishes findings, summaries of sessions, search terms and heartbeats to the fleet's cluster.
 *
 * A record that the cluster refuses is set aside in the export's state, so that it holds up nothing
 * else, and is tried again with each heartbeat. The heartbeat says how many are waiting, which
 * keeps the fleet's report from being `clean`.
 */
#include "correlator/base/log.h"
#include "correlator/events/log_event.h"
#include "userspace/fleet/heartbeat.h"
#include "userspace/fleet/jetstream.h"
#include "userspace/report/phrases.h"
#include "userspace/report/report.h"
#include "userspace/report/summary.h"
#include "userspace/search/terms.h"
#include "userspace/store/verify.h"

#define HEARTBEAT (30 * SECOND)
#define SET_ASIDE "refused"
#define OPEN_GAPS_MAX 16
#define RETRIES_PER_HEARTBEAT 8

typedef struct {
    Jetstream *stream;
    Micros last_heartbeat;
    gsize waiting;     /* as the last heartbeat said */
    bool told_of_open; /* sessions with a gap, likewise */
} Link;

/* `name` must be unique within this store. The cluster drops a message that repeats it. */
static PublishResult publish(Export *self, const char *subject, const char *name, Json *message,
                             GError **error)
{
    g_autofree char *whole =
        g_strdup_printf("%s %" G_GINT64_FORMAT " %s", self->host, self->identity, name);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    json_put_text(message, "host", self->host);
    return jetstream_publish(((Link *)self->link)->stream, subject, id, message, error);
}

static PublishResult publish_record(Export *self, const char *type, gint64 seq, const char *id,
                                    Json *record, GError **error)
{
    g_autofree char *subject = g_strconcat(RECORDS_SUBJECT, type, NULL);
    g_autofree char *name = g_strdup_printf("%" G_GINT64_FORMAT " %s", seq, id);
    json_put_text(record, "type", type);
    return publish(self, subject, name, record, error);
}

static Json *summarise(const Export *self, const StoredSession *session, GError **error)
{
    g_autoptr(Selection) selection = selection_of_session(self->store, session);
    g_autoptr(Report) report = report_build(selection, error);
    g_auto(Purpose) purpose = {0};
    if (!report || (self->with_text && !purpose_read(&purpose, self->store, session, error)))
        return NULL;

    SessionSummary counts = session_summary_of(report);
    Json *summary = session_summary_to_json(&counts);
    if (self->with_text)
        purpose_put(&purpose, summary);
    g_autofree char *headline = report_headline(report);
    g_autofree char *extent = report_extent(report);
    json_put_text(summary, "headline", headline);
    json_put_text(summary, "extent", extent);
    json_put(summary, "gap_details", report_gaps_to_json(report->coverage.gaps));
    json_put_int(summary, "run", session->run);
    g_autofree char *head = store_head(self->store);
    json_put_text(summary, "head", head);
    return summary;
}

static Json *summarise_run_so_far(const Export *self, const StoredSession *first)
{
    g_autoptr(GPtrArray) sessions = store_sessions(self->store, first->run, NULL, NULL);
    Json *summary = report_session_to_json(first);
    Json *gaps = json_put(summary, "gap_details", json_object_new_array());
    for (guint i = 0; sessions && i < sessions->len; i++) {
        g_autoptr(Json) one = summarise(self, sessions->pdata[i], NULL);
        Json *own = field(one, "gap_details");
        for (gsize j = 0; j < items_count(own) && items_count(gaps) < OPEN_GAPS_MAX; j++)
            json_push(gaps, json_select(item_at(own, j), "name"));
    }
    return summary;
}

typedef struct {
    Export *export;
    gint64 seq; /* of the entry that ended the run */
    const GPtrArray *sessions;
    guint blocks;
    PublishResult result;
    GError **error;
} TermsPublisher;

static bool publish_block(const Entry *block, void *data)
{
    TermsPublisher *self = data;
    const StoredSession *session = stored_sessions_at(self->sessions, block->session);
    if (self->result != PUBLISH_TAKEN || !session)
        return true;

    g_autoptr(Json) message = json_object_new_object();
    json_put_text(message, "session", session->id);
    json_put_text(message, "agent", session->agent);
    json_put_time(message, "started", session->started);
    json_put_time(message, "ended", session->ended);
    json_put_text(message, "kind", block->kind);
    json_put_text(message, "terms", block->text);
    g_autofree char *subject = g_strconcat(TERMS_SUBJECT, block->kind, NULL);
    g_autofree char *name =
        g_strdup_printf("terms %" G_GINT64_FORMAT " %u %s", self->seq, self->blocks++, session->id);
    self->result = publish(self->export, subject, name, message, self->error);
    return true;
}

/* Publishes the summaries and the terms of a run. `seq` is that of the entry that ended it. */
static PublishResult publish_run(Export *self, gint64 run, gint64 seq, GError **error)
{
    g_autoptr(GPtrArray) sessions = store_sessions(self->store, run, NULL, error);
    TermsPublisher terms = {self, seq, sessions, 0, sessions ? PUBLISH_TAKEN : PUBLISH_FAILED,
                            error};
    for (guint i = 0; terms.result == PUBLISH_TAKEN && i < sessions->len; i++) {
        const StoredSession *session = sessions->pdata[i];
        g_autoptr(Json) summary = summarise(self, session, error);
        if (!summary)
            return PUBLISH_FAILED;
        json_put_int(summary, "seq", seq);
        terms.result = publish_record(self, "session", seq, session->id, summary, error);
    }
    if (terms.result != PUBLISH_TAKEN)
        return terms.result;

    g_autoptr(GError) failure = NULL;
    TermSource source = {run, .programs_only = !self->with_text};
    if (terms_extract(self->store, &source, publish_block, &terms, &failure) ||
        terms.result != PUBLISH_TAKEN)
        return terms.result;
    g_propagate_error(error, g_steal_pointer(&failure));
    return PUBLISH_FAILED;
}

/* A finding that is too large goes without its text and its evidence. */
static PublishResult publish_finding(Export *self, const StoredFinding *finding, GError **error)
{
    g_autoptr(GError) failure = NULL;
    PublishResult result =
        publish_record(self, "finding", finding->seq, finding->id, finding->json, &failure);
    if (result == PUBLISH_REFUSED && !finding->is_cut) {
        g_autoptr(Json) small = export_without_text(finding);
        json_put(small, "evidence", json_object_new_array());
        json_put_flag(small, "cut", true);
        json_put_int(small, "seq", finding->seq);
        json_put_int(small, "run", finding->run);
        if (finding->agent)
            json_put_text(small, "agent", finding->agent);
        json_put_text(small, "title", finding->title);
        g_autoptr(StoredFinding) cut = stored_finding_new(small);
        return publish_finding(self, cut, error);
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return result;
}

/*
 * `task` is JSON because it may be saved with the cursor. It is a finding, or has just the `run`
 * and the `seq` of a run's end. Returns false if the cluster is not working.
 */
static bool publish_or_set_aside(Export *self, Json *task, bool is_retry, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(StoredFinding) record = stored_finding_new(task);
    PublishResult result = record->id ? publish_finding(self, record, &failure)
                                      : publish_run(self, record->run, record->seq, &failure);
    if (result == PUBLISH_FAILED) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (result == PUBLISH_TAKEN)
        return true;

    g_assert(failure);
    if (!is_retry)
        log_message("%s; that record is set aside, and tried again later", failure->message);
    json_push(field(self->state, SET_ASIDE), json_object_get(task));
    return true;
}

static bool retry_some(Export *self, GError **error)
{
    Json *waiting = field(self->state, SET_ASIDE);
    gsize untried = items_count(waiting);
    for (gsize refusals = 0; untried > 0 && refusals < RETRIES_PER_HEARTBEAT; untried--) {
        g_autoptr(Json) task = json_object_get(item_at(waiting, 0));
        gsize before = items_count(waiting);
        json_object_array_del_idx(waiting, 0, 1);
        if (!publish_or_set_aside(self, task, true, error))
            return false;
        refusals += items_count(waiting) == before;
    }
    return true;
}

/* Takes over `message`, which came from heartbeat_describe_host(). */
static bool beat(Export *self, Link *link, Json *message, GError **error)
{
    g_autofree char *token = g_compute_checksum_for_string(G_CHECKSUM_SHA256, self->host, -1);
    g_autofree char *subject = g_strconcat(HOSTS_SUBJECT, token, NULL);
    g_autoptr(Json) own = message;
    link->last_heartbeat = g_get_monotonic_time();
    json_put_text(message, "host", self->host);
    json_put_time(message, "ts", g_get_real_time());
    json_put_flag(message, "transient", self->is_transient);
    json_put_int(message, "refused", (gint64)link->waiting);

    PublishResult result = jetstream_publish(link->stream, subject, NULL, own, error);
    self->is_fatal = result == PUBLISH_REFUSED;
    return result == PUBLISH_TAKEN;
}

static bool publish_all(Export *self, const GPtrArray *items, GError **error)
{
    g_autoptr(GPtrArray) findings = export_findings(self, items, error);
    if (!findings)
        return false;
    EACH (const StoredFinding, finding, findings)
        if (!publish_or_set_aside(self, finding->json, false, error))
            return false;

    EACH (const FeedItem, item, items) {
        if (!streq(item->kind, "end"))
            continue;
        g_autoptr(Json) end = json_object_new_object();
        json_put_int(end, "run", item->run);
        json_put_int(end, "seq", item->seq);
        if (!publish_or_set_aside(self, end, false, error))
            return false;
    }
    return true;
}

/* A session is summarised only when it ends, which may be days after its record got a gap. */
static Json *list_open_gaps(const Export *self)
{
    Json *list = json_object_new_array();
    g_autoptr(GPtrArray) open = store_sessions(self->store, OPEN_RUNS, NULL, NULL);
    for (guint i = 0; open && i < open->len && items_count(list) < OPEN_GAPS_MAX; i++) {
        g_autoptr(Json) summary = summarise_run_so_far(self, open->pdata[i]);
        if (items_count(field(summary, "gap_details")))
            json_push(list, g_steal_pointer(&summary));
    }
    return list;
}

/*
 * Call after a heartbeat. A host may not ask a stream for its age, but the numbers that it gives
 * only rise, unless it has been made anew.
 */
static void check_cluster_is_same(Export *self, const Link *link)
{
    g_autoptr(GRegex) login = g_regex_new("[^,]*@", 0, 0, NULL);
    g_autofree char *cluster =
        g_regex_replace_literal(login, self->destination, -1, 0, "", 0, NULL);
    const char *earlier = field_text(self->state, "cluster");
    gint64 place = (gint64)jetstream_last_place(link->stream);
    self->receiver_is_new =
        earlier && (!streq(earlier, cluster) || place <= field_int(self->state, "heartbeat"));
    json_put_text(self->state, "cluster", cluster);
    json_put_int(self->state, "heartbeat", place);
}

static bool has_end(const GPtrArray *items)
{
    EACH (const FeedItem, item, items)
        if (streq(item->kind, "end"))
            return true;
    return false;
}

/* The heartbeat comes last, so that a host whose records don't arrive falls silent. */
static bool send_batch(Export *self, Link *link, const GPtrArray *items, GError **error)
{
    bool is_due = !link->last_heartbeat || !field(self->state, "cluster") ||
                  g_get_monotonic_time() >= link->last_heartbeat + HEARTBEAT;
    if (!field(self->state, SET_ASIDE))
        json_put(self->state, SET_ASIDE, json_object_new_array());
    if ((is_due && !retry_some(self, error)) || !publish_all(self, items, error))
        return false;

    gsize waiting = items_count(field(self->state, SET_ASIDE));
    self->refused = (gint64)waiting;
    if (!is_due && waiting == link->waiting && !(link->told_of_open && has_end(items)))
        return true;

    link->waiting = waiting;
    Json *message = heartbeat_describe_host();
    g_autofree char *head = store_head(self->store);
    json_put_text(message, "head", head);
    link->told_of_open = items_count(json_put(message, "open", list_open_gaps(self))) > 0;
    if (!beat(self, link, message, error))
        return false;
    check_cluster_is_same(self, link);
    return true;
}

static void disconnect(Export *self)
{
    Link *link = g_steal_pointer(&self->link);
    if (link && link->stream)
        jetstream_close(link->stream);
    g_free(link);
}

static Link *connect_once(Export *self, GError **error)
{
    Link *link = self->link = self->link ?: g_new0(Link, 1);
    link->stream = link->stream ?: jetstream_connect(self->destination, &self->nats, error);
    return link->stream ? link : NULL;
}

static bool send_records(Export *self, const GPtrArray *items, GError **error)
{
    Link *link = connect_once(self, error);
    bool sent = link && send_batch(self, link, items, error);

    /* The next try may find another server. */
    if (!sent)
        disconnect(self);
    return sent;
}

/* If the daemon is up, the host falls silent instead, since its records don't arrive. */
static void tell_of_outage(Export *self)
{
    g_autoptr(Json) message = heartbeat_describe_host();
    Link *link = heartbeat_read(message).daemon != DAEMON_IS_UP ? connect_once(self, NULL) : NULL;
    if (link)
        beat(self, link, g_steal_pointer(&message), NULL);
    disconnect(self);
}

static void prepare(const Export *self)
{
    heartbeat_prepare();
    nats_access_prepare(&self->nats);
}

const Format format_nats = {"nats",       "finding triage end", prepare,
                            send_records, disconnect,           tell_of_outage};
