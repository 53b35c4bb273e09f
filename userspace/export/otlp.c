/* Actions as spans and findings as logs, in OTLP's JSON over HTTP. A session is a trace. */
#include "correlator/events/log_event.h"
#include "userspace/export/otlp_receiver.h"
#include "userspace/report/terminal.h"

#define NO_RECEIVER "nothing at that address takes /v1/traces or /v1/logs"
#define OPEN_SPANS_MAX 4096
#define SPAN_INTERNAL 1
#define STATUS_ERROR 2

typedef struct {
    bool is_unwanted[SIGNAL_COUNT];
    gint64 spans_sent; /* the seq up to which spans were sent; it may be ahead of the cursor */
} Link;

static void add_text(Json *to, const char *key, const char *text)
{
    if (text)
        otlp_add_attribute(to, key, json_object_new_string(text));
}

/* A score is copied from the stored JSON, so that it keeps its two decimals. */
static void add_score(Json *to, const char *key, const StoredDecision *decision, const char *name)
{
    otlp_add_attribute(to, key, json_object_get(field(decision->json, name)));
}

static void put_nanoseconds(Json *to, const char *name, Micros time)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT "000", time);
    json_put_text(to, name, text);
}

static void put_ids(Json *to, gint64 run, const char *session, const char *action)
{
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, run);
    g_autofree char *call = g_strjoin("\n", number, session, action, NULL);
    g_autofree char *trace = g_compute_checksum_for_string(G_CHECKSUM_SHA256, session, -1);
    g_autofree char *span = g_compute_checksum_for_string(G_CHECKSUM_SHA256, call, -1);
    trace[32] = span[16] = '\0';
    json_put_text(to, "traceId", trace);
    if (action)
        json_put_text(to, "spanId", span);
}

static Json *span_of(const Export *self, const FeedItem *item, const StoredDecision *action)
{
    Json *span = json_tokener_parse(
        "{'attributes':[{'key':'gen_ai.operation.name','value':{'stringValue':'execute_tool'}}]}");
    g_autofree char *name = g_strconcat("execute_tool ", action->tool, NULL);
    put_ids(span, item->run, action->session, action->id);
    json_put_text(span, "name", name);
    json_put_int(span, "kind", SPAN_INTERNAL);
    put_nanoseconds(span, "startTimeUnixNano", item->time);
    put_nanoseconds(span, "endTimeUnixNano", item->time);
    add_text(span, "gen_ai.tool.name", action->tool);
    add_text(span, "gen_ai.tool.call.id", action->id);
    add_text(span, "gen_ai.conversation.id", action->session);
    add_text(span, "sidelight.decision", decision_names[MIN(action->kind, DECISION_DENY)]);
    add_score(span, "sidelight.drift", action, "drift");
    add_score(span, "sidelight.anomaly", action, "anomaly");
    add_text(span, "sidelight.cause", action->cause);
    add_text(span, "sidelight.trust", action->trust);
    add_text(span, "gen_ai.agent.name", item->session ? item->session->agent : NULL);
    if (self->with_text)
        add_text(span, "gen_ai.tool.call.arguments", action->summary);
    if (action->outcome == CALL_BLOCKED)
        json_put_int(json_put(span, "status", json_object_new_object()), "code", STATUS_ERROR);
    return span;
}

/*
 * A call's span waits in the export's state until the call's result or the end of its run arrives.
 * Its key there starts with the run.
 */
static char *key_of_call(const FeedItem *item, const char *id)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %d %s", item->run, item->number, id ?: "");
}

static void release_span(const Export *self, const char *key, Json *spans)
{
    json_push(spans, json_object_get(field(self->state, key)));
    json_object_object_del(self->state, key);
}

static void take_decision(const Export *self, const FeedItem *item, Json *spans)
{
    g_autoptr(StoredDecision) action = stored_decision_new(item->body);
    if (!action->tool)
        return;

    g_autofree char *key = key_of_call(item, action->id);
    if (field(self->state, key))
        release_span(self, key, spans);
    Json *span = span_of(self, item, action);
    if (action->outcome == CALL_BLOCKED || json_object_object_length(self->state) >= OPEN_SPANS_MAX)
        json_push(spans, span);
    else
        json_put(self->state, key, span);
}

static void take_line(const Export *self, const FeedItem *item, Json *spans)
{
    if (log_kind_of(item->body) != LOG_INPUT)
        return;
    g_autofree char *key = key_of_call(item, log_event_read(item->body).action);
    Json *span = field(self->state, key);
    if (!span)
        return;
    put_nanoseconds(span, "endTimeUnixNano", item->time);
    release_span(self, key, spans);
}

static void take_end(const Export *self, const FeedItem *item, Json *spans)
{
    g_autofree char *run = g_strdup_printf("%" G_GINT64_FORMAT " ", item->run);
    json_object_object_foreach (self->state, key, span)
        if (span && g_str_has_prefix(key, run))
            release_span(self, key, spans);
}

static void take_item(const Export *self, const FeedItem *item, Json *spans)
{
    if (is_one_of(item->kind, "allowed stopped"))
        take_decision(self, item, spans);
    else if (streq(item->kind, "log"))
        take_line(self, item, spans);
    else if (streq(item->kind, "end"))
        take_end(self, item, spans);
}

static void add_finding_attributes(Json *to, const StoredFinding *finding)
{
    add_text(to, "sidelight.finding.id", finding->id);
    add_text(to, "sidelight.finding.kind", finding->kind);
    add_text(to, "sidelight.finding.confidence",
             finding->confidence ? confidence_names[finding->confidence] : NULL);
    add_text(to, "sidelight.finding.state", finding->state);
    if (finding->prevented)
        otlp_add_attribute(to, "sidelight.finding.prevented", json_object_new_boolean(true));
    add_text(to, "sidelight.finding.subject", finding->subject);
    add_text(to, "sidelight.finding.program", finding->program);
    add_text(to, "sidelight.finding.merged_into", finding->merged_into);
    add_text(to, "sidelight.finding.rule", finding->rule);
    add_text(to, "gen_ai.conversation.id", finding->session);
    add_text(to, "gen_ai.tool.call.id", finding->action);
}

static Json *log_of(const StoredFinding *finding)
{
    static const char *const levels[] = {"INFO", "WARN", "ERROR"};
    Json *record = json_object_new_object();
    int level = stored_finding_counts(finding) + (finding->confidence == CONFIDENCE_HIGH);
    put_nanoseconds(record, "timeUnixNano", finding->time);
    json_put_int(record, "severityNumber", 9 + 4 * level);
    json_put_text(record, "severityText", levels[level]);
    json_put_text(json_put(record, "body", json_object_new_object()), "stringValue",
                  stored_finding_message(finding));
    if (finding->session)
        put_ids(record, finding->run, finding->session, finding->action);
    add_finding_attributes(record, finding);
    return record;
}

/* A finding as a child of its call's span, for a receiver that takes no logs. */
static Json *span_of_finding(const StoredFinding *finding)
{
    gint64 run = finding->run;
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, run);
    const char *session = finding->session ?: number;
    g_autofree char *version = g_strdup_printf("%s %" G_GINT64_FORMAT, finding->id, finding->seq);
    Json *span = json_object_new_object();
    put_ids(span, run, session, finding->action);
    json_put_copy(span, "parentSpanId", span, "spanId");
    put_ids(span, run, session, version);

    g_autofree char *name = g_strconcat("finding ", finding->kind ?: "merged", NULL);
    json_put_text(span, "name", name);
    json_put_int(span, "kind", SPAN_INTERNAL);
    put_nanoseconds(span, "startTimeUnixNano", finding->time);
    put_nanoseconds(span, "endTimeUnixNano", finding->time);
    add_finding_attributes(span, finding);
    if (stored_finding_counts(finding))
        json_put_int(json_put(span, "status", json_object_new_object()), "code", STATUS_ERROR);
    return span;
}

static PostResult post(Export *self, Signal signal, Json *records, GError **error)
{
    Link *link = self->link;
    if (items_count(records) == 0)
        return POST_TAKEN;
    if (link->is_unwanted[signal])
        return POST_UNWANTED;

    PostResult result = otlp_post(self, signal, records, error);
    link->is_unwanted[signal] = result == POST_UNWANTED;
    return result;
}

static PostResult post_findings(Export *self, Signal signal, const GPtrArray *findings,
                                GError **error)
{
    g_autoptr(Json) records = json_object_new_array();
    g_autoptr(GString) ids = g_string_new(NULL);
    EACH (const StoredFinding, finding, findings) {
        json_push(records, (signal == SIGNAL_LOGS ? log_of : span_of_finding)(finding));
        g_string_append_printf(ids, " %s", finding->id);
    }

    gint64 refused = self->refused;
    PostResult result = post(self, signal, records, error);
    if (self->refused > refused)
        log_message("they are among these findings, which `sidelight report` still has:%s",
                    ids->str);
    return result;
}

/*
 * A 404 for traces may mean a receiver that takes only logs, or a wrong address. An empty request
 * for logs tells the two apart.
 */
static bool check_takes_logs(Export *self, GError **error)
{
    g_autoptr(Json) none = json_object_new_array();
    PostResult result = otlp_post(self, SIGNAL_LOGS, none, error);
    if (result == POST_UNWANTED)
        self->is_fatal = !fail(error, NO_RECEIVER);
    return result == POST_TAKEN;
}

static bool send_spans(Export *self, const GPtrArray *items, GError **error)
{
    Link *link = self->link;
    g_autoptr(Json) spans = json_object_new_array();
    EACH (const FeedItem, item, items) {
        g_autoptr(Json) sent_before = json_object_new_array();
        bool is_new = item->seq > link->spans_sent;
        take_item(self, item, is_new ? spans : sent_before);
    }

    bool was_wanted = !link->is_unwanted[SIGNAL_TRACES];
    PostResult result = post(self, SIGNAL_TRACES, spans, error);
    if (result == POST_UNWANTED && was_wanted && !check_takes_logs(self, error)) {
        link->is_unwanted[SIGNAL_TRACES] = false;
        return false;
    }
    if (result != POST_FAILED && items->len > 0)
        link->spans_sent = ((const FeedItem *)items->pdata[items->len - 1])->seq;
    return result != POST_FAILED;
}

static bool send_signals(Export *self, const GPtrArray *items, GError **error)
{
    self->link = self->link ?: g_new0(Link, 1);
    g_autoptr(GPtrArray) findings = export_findings(self, items, error);
    if (!findings || !send_spans(self, items, error))
        return false;

    PostResult result = post_findings(self, SIGNAL_LOGS, findings, error);
    if (result == POST_UNWANTED)
        result = post_findings(self, SIGNAL_TRACES, findings, error);
    if (result == POST_UNWANTED)
        self->is_fatal = !fail(error, NO_RECEIVER);
    return result == POST_TAKEN;
}

static void finish(Export *self)
{
    g_clear_pointer(&self->link, g_free);
}

const Format format_otlp = {"otlp", "allowed stopped log finding triage end", otlp_prepare,
                            send_signals, finish};
