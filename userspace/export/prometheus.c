/* Counters in Prometheus's text format, for a node exporter's folder of text files. */
#include <stdio.h>

#include "correlator/policy/finding_names.h"
#include "correlator/session/action.h"
#include "userspace/client/client.h"
#include "userspace/export/export.h"
#include "userspace/probe/file_broker.h"

#define EVENTS "sidelight_events_total"
#define LOST_EVENTS "sidelight_lost_events_total"
#define GAPS "sidelight_gaps_total"
#define DECISIONS "sidelight_decisions_total"
#define FINDINGS "sidelight_findings_total"

/* In the state: for each open run, the series in which each of its findings was last counted. */
#define COUNTED "counted"

static const char *const counters[][2] = {
    {EVENTS, "Kernel events recorded."},
    {LOST_EVENTS, "Kernel events that could not be recorded."},
    {GAPS, "Gaps in the record, besides lost events."},
    {DECISIONS, "Decisions of the gate."},
    {FINDINGS, "Findings. One that becomes graver is counted again."},
};

static void count(Json *state, const char *series, gint64 more)
{
    json_put_int(state, series, field_int(state, series) + more);
}

static void append_latency(GString *out)
{
    g_autoptr(Client) daemon = client_new(client_socket(), NULL);
    g_autoptr(Json) status = daemon ? client_ask(daemon, client_request_new("status"), NULL) : NULL;
    Json *buckets = field(status, "latency_buckets");
    if (!buckets)
        return;
    g_string_append(
        out,
        "# HELP sidelight_hook_latency_seconds Time that the daemon took to answer a harness.\n"
        "# TYPE sidelight_hook_latency_seconds histogram\n");
    json_object_object_foreach (buckets, bound, calls)
        g_string_append_printf(out, "sidelight_hook_latency_seconds_bucket{le=\"%s\"} %s\n", bound,
                               object_text(calls));
    g_string_append_printf(
        out, "sidelight_hook_latency_seconds_sum %f\nsidelight_hook_latency_seconds_count %s\n",
        field_number(status, "latency_micros") / SECOND, field_text(buckets, "+Inf"));
}

static bool write_metrics(Export *self, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(counters); i++) {
        g_string_append_printf(out, "# HELP %s %s\n# TYPE %s counter\n", counters[i][0],
                               counters[i][1], counters[i][0]);
        json_object_object_foreach (self->state, series, value)
            if (g_str_has_prefix(series, counters[i][0]))
                g_string_append_printf(out, "%s %s\n", series, object_text(value));
    }
    append_latency(out);
    self->is_fatal = streq(self->destination, "-")
                         ? fputs(out->str, stdout) < 0 && !fail(error, "can't write the output")
                         : !file_broker_replace(self->destination, out->str, error);
    return !self->is_fatal;
}

static void count_decision(Json *state, const char *decision_name, gint64 more)
{
    g_autofree char *series = g_strdup_printf(DECISIONS "{decision=\"%s\"}", decision_name);
    count(state, series, more);
}

static char *series_of_finding(const char *kind, Confidence confidence)
{
    return g_strdup_printf(FINDINGS "{kind=\"%s\",confidence=\"%s\"}", kind,
                           confidence_names[confidence]);
}

/* Every series starts at 0, because Prometheus's increase() misses one that first appears at 1. */
static void start_every_series(Json *state)
{
    static const Confidence confidences[] = {CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH};
    count(state, EVENTS, 0);
    count(state, LOST_EVENTS, 0);
    count(state, GAPS, 0);
    for (const char *const *decision_name = decision_names; *decision_name; decision_name++)
        count_decision(state, *decision_name, 0);

    g_auto(GStrv) kinds = g_strsplit(FINDING_KIND_NAMES, " ", -1);
    for (char **kind = kinds; *kind; kind++) {
        for (gsize i = 0; **kind && i < G_N_ELEMENTS(confidences); i++) {
            g_autofree char *series = series_of_finding(*kind, confidences[i]);
            count(state, series, 0);
        }
    }
}

static void count_finding(Json *state, const StoredFinding *finding)
{
    if (!finding->kind || finding->rule)
        return;

    g_autofree char *run = g_strdup_printf("%" G_GINT64_FORMAT, finding->run);
    Json *counted = json_ensure_object(json_ensure_object(state, COUNTED), run);
    g_autofree char *series = series_of_finding(finding->kind, finding->confidence);
    count(state, series, !streq(field_text(counted, finding->id), series));
    json_put_text(counted, finding->id, series);
}

static void count_item(Json *state, const FeedItem *item)
{
    const char *kind = item->kind;
    g_autofree char *run =
        streq(kind, "end") ? g_strdup_printf("%" G_GINT64_FORMAT, item->run) : NULL;
    g_autoptr(StoredDecision) decision =
        is_one_of(kind, "allowed stopped") ? stored_decision_new(item->body) : NULL;
    if (decision && (guint)decision->kind <= DECISION_DENY)
        count_decision(state, decision_names[decision->kind], 1);
    else if (is_one_of(kind, "kernel loss"))
        count(state, streq(kind, "loss") ? LOST_EVENTS : EVENTS, item->count);
    else if (streq(kind, "gap"))
        count(state, GAPS, 1);
    else if (run)
        json_object_object_del(json_ensure_object(state, COUNTED), run);
}

static bool send_metrics(Export *self, const GPtrArray *items, GError **error)
{
    g_autoptr(GPtrArray) findings = export_findings(self, items, error);
    if (!findings)
        return false;

    start_every_series(self->state);
    EACH (const StoredFinding, finding, findings)
        count_finding(self->state, finding);
    EACH (const FeedItem, item, items)
        count_item(self->state, item);

    /* The file is written only once the export has caught up with the journal. */
    return items->len > 0 || write_metrics(self, error);
}

static void prepare(const Export *self)
{
    if (!streq(self->destination, "-"))
        file_broker_allow((FileGrant){self->destination, FILE_REPLACE, 0644});
}

const Format format_prometheus = {"prometheus", "kernel loss gap allowed stopped finding end",
                                  prepare, send_metrics};
