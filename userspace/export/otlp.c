/* Actions as spans and findings as logs, in OTLP's JSON over HTTP. A session is a trace. */
#include "correlator/events/log_event.h"
#include "userspace/export/export.h"
#include "userspace/model/http.h"
#include "userspace/report/terminal.h"

#define TIMEOUT (10 * SECOND)
#define OPEN_SPANS_MAX 4096
#define SPAN_INTERNAL 1
#define STATUS_ERROR 2

static void add_attribute(Json *to, const char *key, Json *from, const char *name)
{
    Json *value = field(from, name);
    if (!value)
        return;
    Json *attribute =
        json_push(field(to, "attributes") ?: json_put(to, "attributes", json_object_new_array()),
                  json_object_new_object());
    json_put_text(attribute, "key", key);
    json_put(json_put(attribute, "value", json_object_new_object()),
             json_object_is_type(value, json_type_string) ? "stringValue" : "doubleValue",
             json_object_get(value));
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

static Json *log_of(Json *finding)
{
    static const char *const members[] = {"id",      "kind",        "confidence", "subject",
                                          "program", "merged_into", "rule"};
    static const char *const levels[] = {"INFO", "WARN", "ERROR"};
    Json *record = json_object_new_object();
    int level = export_severity(finding) - 2;
    put_nanoseconds(record, "timeUnixNano", field_time(finding, "ts"));
    json_put_int(record, "severityNumber", 9 + 4 * level);
    json_put_text(record, "severityText", levels[level]);
    json_put_text(json_put(record, "body", json_object_new_object()), "stringValue",
                  field_text(finding, "summary") ?: field_text(finding, "title"));
    if (field_text(finding, "session"))
        put_ids(record, field_text(finding, "run"), field_text(finding, "session"),
                field_text(finding, "action"));
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++) {
        g_autofree char *key = g_strconcat("sidelight.finding.", members[i], NULL);
        add_attribute(record, key, finding, members[i]);
    }
    add_attribute(record, "gen_ai.conversation.id", finding, "session");
    add_attribute(record, "gen_ai.tool.call.id", finding, "action");
    return record;
}

static char **headers_from_environment(void)
{
    char **headers = g_strsplit(g_getenv("OTEL_EXPORTER_OTLP_HEADERS") ?: "", ",", -1);
    for (char **header = headers; *header; header++) {
        char *sign = strchr(*header, '=');
        if (sign)
            *sign = ':';
        g_autofree char *plain = g_uri_unescape_string(g_strstrip(*header), "\r\n");
        set_text(header, plain ?: "");
    }
    return headers;
}

/* `names` are the path's end, and the three lists of the body from the outside in. */
static bool post(Export *self, const char *const names[4], Json *records, GError **error)
{
    if (items_count(records) == 0)
        return true;
    g_autoptr(Json) request = json_object_new_object();
    g_autoptr(Json) facts = json_tokener_parse("{'service':'sidelight'}");
    Json *outer =
        json_push(json_put(request, names[1], json_object_new_array()), json_object_new_object());
    Json *resource = json_put(outer, "resource", json_object_new_object());
    Json *inner = json_push(
        json_put(outer, names[2], json_object_new_array()),
        json_tokener_parse("{'scope':{'name':'sidelight','version':'" SIDELIGHT_VERSION "'}}"));
    json_put_text(facts, "host", self->host);
    add_attribute(resource, "service.name", facts, "service");
    add_attribute(resource, "host.name", facts, "host");
    json_put(inner, names[3], json_object_get(records));

    g_autofree char *url =
        g_strconcat(self->destination, g_str_has_suffix(self->destination, "/") ? "v1/" : "/v1/",
                    names[0], NULL);
    g_autofree char *body = json_visible(request);
    g_auto(GStrv) headers = headers_from_environment();
    HttpResponse response;
    bool answered = http_post(&(HttpRequest){url, (const char *const *)headers, body, TIMEOUT},
                              &response, error);
    g_string_free(response.body, TRUE);
    self->wait = response.retry_after;
    self->hopeless =
        answered && response.status >= 300 && response.status < 500 && response.status != 429;
    if (!answered)
        g_prefix_error(error, "can't reach the OTLP receiver: ");
    return answered &&
           (response.status < 300 ||
            fail(error, "the OTLP receiver answered %ld to /v1/%s", response.status, names[0]));
}

static bool send_signals(Export *self, Json *items, GError **error)
{
    static const char *const traces[] = {"traces", "resourceSpans", "scopeSpans", "spans"};
    static const char *const logs[] = {"logs", "resourceLogs", "scopeLogs", "logRecords"};
    g_autoptr(Json) spans = json_object_new_array();
    g_autoptr(Json) records = json_object_new_array();
    g_autoptr(Json) findings = export_findings(self, items);
    for (gsize i = 0; i < items_count(items); i++)
        take_item(self, item_at(items, i), spans);
    for (gsize i = 0; i < items_count(findings); i++)
        json_push(records, log_of(item_at(findings, i)));
    /* If only the logs failed, the spans of that batch are not sent a second time. */
    void *batch = GSIZE_TO_POINTER(field_int(item_at(items, items_count(items) - 1), "seq"));
    if (self->link != batch && !post(self, traces, spans, error))
        return false;
    self->link = batch;
    return post(self, logs, records, error);
}

const Format format_otlp = {"otlp", "allowed stopped log finding end", send_signals};
