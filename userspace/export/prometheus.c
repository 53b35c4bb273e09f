/* Counters in Prometheus's text format, for a node exporter's folder of text files. */
#include <stdio.h>

#include "userspace/client/client.h"
#include "userspace/export/export.h"

static const char *const counters[][2] = {
    {"sidelight_events_total", "Kernel events recorded."},
    {"sidelight_lost_events_total", "Kernel events that could not be recorded."},
    {"sidelight_decisions_total", "Decisions of the gate."},
    {"sidelight_findings_total",
     "Findings, by the kind and confidence with which each was first exported."},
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
    self->hopeless = streq(self->destination, "-")
                         ? fputs(out->str, stdout) < 0 && !fail(error, "can't write the output")
                         : !g_file_set_contents_full(self->destination, out->str, -1,
                                                     G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
    return !self->hopeless;
}

static bool send_metrics(Export *self, Json *items, GError **error)
{
    g_autoptr(Json) findings = export_findings(self, items);
    for (gsize i = 0; i < 2; i++)
        count(self->state, counters[i][0], 0);
    for (gsize i = 0; i < items_count(items); i++) {
        Json *item = item_at(items, i);
        const char *ruling = field_text(field(item, "body"), "decision");
        g_autofree char *series =
            ruling ? g_strdup_printf("%s{decision=\"%s\"}", counters[2][0], ruling) : NULL;
        if (series)
            count(self->state, series, 1);
        else if (is_one_of(field_text(item, "kind"), "kernel loss"))
            count(self->state, counters[streq(field_text(item, "kind"), "loss")][0],
                  field_int(item, "count"));
    }
    for (gsize i = 0; i < items_count(findings); i++) {
        Json *finding = item_at(findings, i);
        if (!field_flag(finding, "new") || field(finding, "rule"))
            continue;
        g_autofree char *series =
            g_strdup_printf("%s{kind=\"%s\",confidence=\"%s\"}", counters[3][0],
                            field_text(finding, "kind"), field_text(finding, "confidence"));
        count(self->state, series, 1);
    }
    /* Only once it has caught up. */
    return items_count(items) > 0 || write_metrics(self, error);
}

const Format format_prometheus = {"prometheus", "kernel loss allowed stopped finding",
                                  send_metrics};
