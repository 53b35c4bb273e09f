/* Actions as spans and findings as logs, in OTLP's JSON over HTTP. A session is a trace. */
#include "correlator/events/log_event.h"
#include "userspace/export/otlp_receiver.h"
#include "userspace/report/finding.h"
#include "userspace/report/terminal.h"

#define NO_RECEIVER "nothing at that address takes /v1/traces or /v1/logs"
#define OPEN_SPANS_MAX 4096
#define SPAN_INTERNAL 1
#define STATUS_ERROR 2

typedef struct {
    bool is_unwanted[SIGNAL_COUNT];
    gint64 spans_sent; /* the seq up to which they are, which may be ahead of the cursor */
} Link;

static void add_attribute(Json *to, const char *key, Json *from, const char *name)
{
    if (field(from, name))
        otlp_add_attribute(to, key, json_object_get(field(from, name)));
}

static void put_nanoseconds(Json *to, const char *name, Micros time)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT "000", time);
    json_put_text(to, name, text);
}

static void put_ids(Json *to, const char *run, const char *session, const char *action)
{
    g_autofree char *call = g_strjoin("\n", run, session, action, NULL);
    g_autofree char *trace = g_compute_checksum_for_string(G_CHECKSUM_SHA256, session, -1);
    g_autofree char *span = g_compute_checksum_for_string(G_CHECKSUM_SHA256, call, -1);
    trace[32] = span[16] = '\0';
    json_put_text(to, "traceId", trace);
    if (action)
        json_put_text(to, "spanId", span);
}

static Json *span_of(const Export *self, Json *item)
{
    static const char *const attributes[][2] = {
        {"gen_ai.tool.name", "tool"},          {"gen_ai.tool.call.id", "id"},
        {"gen_ai.conversation.id", "session"}, {"sidelight.decision", "decision"},
        {"sidelight.drift", "drift"},          {"sidelight.anomaly", "anomaly"},
        {"sidelight.cause", "cause"},          {"sidelight.trust", "trust"},
    };
    Json *action = field(item, "body");
    Json *span = json_tokener_parse(
        "{'attributes':[{'key':'gen_ai.operation.name','value':{'stringValue':'execute_tool'}}]}");
    g_autofree char *name = g_strconcat("execute_tool ", field_text(action, "tool"), NULL);
    put_ids(span, field_text(item, "run"), field_text(action, "session"), field_text(action, "id"));
    json_put_text(span, "name", name);
    json_put_int(span, "kind", SPAN_INTERNAL);
    put_nanoseconds(span, "startTimeUnixNano", field_int(item, "time"));
    put_nanoseconds(span, "endTimeUnixNano", field_int(item, "time"));
    for (gsize i = 0; i < G_N_ELEMENTS(attributes); i++)
        add_attribute(span, attributes[i][0], action, attributes[i][1]);
    add_attribute(span, "gen_ai.agent.name", field(item, "session"), "agent");
    if (self->with_text)
        add_attribute(span, "gen_ai.tool.call.arguments", action, "summary");
    if (streq(field_text(action, "decision"), "HARD_BLOCK") && field_flag(action, "enforced"))
        json_put_int(json_put(span, "status", json_object_new_object()), "code", STATUS_ERROR);
    return span;
}

/* A span waits in the state for its call's result, or for the end of its run. */
static void take_item(const Export *self, Json *item, Json *spans)
{
    Json *body = field(item, "body");
    const char *kind = field_text(item, "kind");
    bool acts = is_one_of(kind, "allowed stopped") && field(body, "tool");
    g_autofree char *run = g_strconcat(field_text(item, "run"), " ", NULL);
    g_autofree char *key = g_strconcat(run, field_text(item, "number"), " ",
                                       field_text(body, acts ? "id" : "action") ?: "", NULL);
    Json *open = field(self->state, key);
    if (open && (acts || streq(field_text(body, "event"), "input"))) {
        if (!acts)
            put_nanoseconds(open, "endTimeUnixNano", field_int(item, "time"));
        json_push(spans, json_object_get(open));
        json_object_object_del(self->state, key);
    }
    Json *span = acts ? span_of(self, item) : NULL;
    if (span && (field(span, "status") || json_object_object_length(self->state) >= OPEN_SPANS_MAX))
        json_push(spans, span);
    else if (span)
        json_put(self->state, key, span);
    if (!streq(kind, "end"))
        return;
    json_object_object_foreach (self->state, name, each) {
        if (g_str_has_prefix(name, run)) {
            json_push(spans, json_object_get(each));
            json_object_object_del(self->state, name);
        }
    }
}

static void add_finding_attributes(Json *to, Json *finding)
{
    static const char *const members[] = {"id",      "kind",    "confidence",  "state", "prevented",
                                          "subject", "program", "merged_into", "rule"};
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++) {
        g_autofree char *key = g_strconcat("sidelight.finding.", members[i], NULL);
        add_attribute(to, key, finding, members[i]);
    }
    add_attribute(to, "gen_ai.conversation.id", finding, "session");
    add_attribute(to, "gen_ai.tool.call.id", finding, "action");
}

static Json *log_of(Json *finding)
{
    static const char *const levels[] = {"INFO", "WARN", "ERROR"};
    Json *record = json_object_new_object();
    int level = finding_severity(finding) - 2;
    put_nanoseconds(record, "timeUnixNano", field_time(finding, "ts"));
    json_put_int(record, "severityNumber", 9 + 4 * level);
    json_put_text(record, "severityText", levels[level]);
    json_put_text(json_put(record, "body", json_object_new_object()), "stringValue",
                  field_text(finding, "summary") ?: field_text(finding, "title"));
    if (field_text(finding, "session"))
        put_ids(record, field_text(finding, "run"), field_text(finding, "session"),
                field_text(finding, "action"));
    add_finding_attributes(record, finding);
    return record;
}

/* For a receiver that takes no logs. It is a child of its call's span. */
static Json *span_of_finding(Json *finding)
{
    const char *run = field_text(finding, "run");
    const char *session = field_text(finding, "session") ?: run;
    g_autofree char *version =
        g_strjoin(" ", field_text(finding, "id"), field_text(finding, "seq"), NULL);
    Json *span = json_object_new_object();
    put_ids(span, run, session, field_text(finding, "action"));
    json_put_copy(span, "parentSpanId", span, "spanId");
    put_ids(span, run, session, version);

    g_autofree char *name = g_strconcat("finding ", field_text(finding, "kind") ?: "merged", NULL);
    json_put_text(span, "name", name);
    json_put_int(span, "kind", SPAN_INTERNAL);
    put_nanoseconds(span, "startTimeUnixNano", field_time(finding, "ts"));
    put_nanoseconds(span, "endTimeUnixNano", field_time(finding, "ts"));
    add_finding_attributes(span, finding);
    if (finding_severity(finding) > 2)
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

static PostResult post_findings(Export *self, Signal signal, Json *findings, GError **error)
{
    g_autoptr(Json) records = json_object_new_array();
    g_autoptr(GString) ids = g_string_new(NULL);
    for (gsize i = 0; i < items_count(findings); i++) {
        json_push(records,
                  (signal == SIGNAL_LOGS ? log_of : span_of_finding)(item_at(findings, i)));
        g_string_append_printf(ids, " %s", field_text(item_at(findings, i), "id"));
    }

    gint64 refused = self->refused;
    PostResult result = post(self, signal, records, error);
    if (self->refused > refused)
        log_message("they are among these findings, which `sidelight report` still has:%s",
                    ids->str);
    return result;
}

/* A wrong address answers as a receiver of the other signal does, so an empty request tells them
 * apart. */
static bool check_takes_logs(Export *self, GError **error)
{
    g_autoptr(Json) none = json_object_new_array();
    PostResult result = otlp_post(self, SIGNAL_LOGS, none, error);
    if (result == POST_UNWANTED)
        self->hopeless = !fail(error, NO_RECEIVER);
    return result == POST_TAKEN;
}

static bool send_spans(Export *self, Json *items, GError **error)
{
    Link *link = self->link;
    g_autoptr(Json) spans = json_object_new_array();
    for (gsize i = 0; i < items_count(items); i++) {
        g_autoptr(Json) sent_before = json_object_new_array();
        bool is_new = field_int(item_at(items, i), "seq") > link->spans_sent;
        take_item(self, item_at(items, i), is_new ? spans : sent_before);
    }

    bool was_wanted = !link->is_unwanted[SIGNAL_TRACES];
    PostResult result = post(self, SIGNAL_TRACES, spans, error);
    if (result == POST_UNWANTED && was_wanted && !check_takes_logs(self, error)) {
        link->is_unwanted[SIGNAL_TRACES] = false;
        return false;
    }
    if (result != POST_FAILED && items_count(items) > 0)
        link->spans_sent = field_int(item_at(items, items_count(items) - 1), "seq");
    return result != POST_FAILED;
}

static bool send_signals(Export *self, Json *items, GError **error)
{
    self->link = self->link ?: g_new0(Link, 1);
    g_autoptr(Json) findings = export_findings(self, items, error);
    if (!findings || !send_spans(self, items, error))
        return false;

    PostResult result = post_findings(self, SIGNAL_LOGS, findings, error);
    if (result == POST_UNWANTED)
        result = post_findings(self, SIGNAL_TRACES, findings, error);
    if (result == POST_UNWANTED)
        self->hopeless = !fail(error, NO_RECEIVER);
    return result == POST_TAKEN;
}

static void finish(Export *self)
{
    g_clear_pointer(&self->link, g_free);
}

const Format format_otlp = {"otlp", "allowed stopped log finding triage end", otlp_prepare,
                            send_signals, finish};
