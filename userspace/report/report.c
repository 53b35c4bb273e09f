#include "userspace/report/report.h"

#include "userspace/harness/harnesses.h"

#include "correlator/events/log_event.h"

#define STOPPED_MAX 1000

const char *const fail_levels[] = {"degraded", "medium", "high", NULL};
static const char *const confidences[] = {"high", "medium", "low", NULL};

typedef struct {
    Json *findings; /* by id, so that the latest version of each wins */
    Json *stopped;
    Json *usage; /* by run, session and action; likewise */
    GPtrArray *gaps, *notes;
    char *backend;
    gint64 lost, events, decisions, stops, lines;
    bool root;
} Gathered;

static void add_line(GPtrArray *list, const char *name, const char *detail)
{
    g_autofree char *line = g_strdup_printf("%s: %s", name, detail);
    list_add_once(list, line, G_MAXUINT);
}

static bool gather_counts(const Entry *entry, Json *session, void *data)
{
    Gathered *all = data;
    all->events += streq(entry->kind, "kernel") ? entry->count : 0;
    all->lost += streq(entry->kind, "loss") ? entry->count : 0;
    all->lines += streq(entry->kind, "log") && session;
    all->decisions += is_one_of(entry->kind, "allowed stopped");
    all->stops += streq(entry->kind, "stopped");
    return true;
}

/* The correlator knows no harness, so the cure for a silent hook is added here. */
static void add_gap(Gathered *all, Json *gap)
{
    const Harness *harness = harness_of_program(field_text(gap, "program") ?: "");
    const char *detail = field_text(gap, "detail");
    g_autofree char *with_cure = harness && harness->hooks_off
                                     ? g_strconcat(detail ?: "", ": ", harness->hooks_off, NULL)
                                     : NULL;
    add_line(all->gaps, field_text(gap, "name"), with_cure ?: detail);
}

static bool gather(const Entry *entry, Json *session, void *data)
{
    Gathered *all = data;
    g_autoptr(Json) body = entry_object(entry);
    if (!body) {
        add_line(all->gaps, "damaged", "a record in the store can't be read");
    } else if (streq(entry->kind, "run")) {
        set_text(&all->backend, field_text(body, "backend") ?: all->backend);
        g_autofree char *since =
            g_strdup_printf("coverage began at %s, when the processes were already running",
                            field_text(body, "ts"));
        if (field_flag(body, "late"))
            add_line(all->notes, "late", since);
    } else if (streq(entry->kind, "gap")) {
        add_gap(all, body);
    } else if (streq(entry->kind, "stopped") && items_count(all->stopped) < STOPPED_MAX) {
        json_object_object_del(body, "objective");
        json_put_copy(json_push(all->stopped, json_object_get(body)), "session", session, "id");
    } else if (streq(entry->kind, "usage")) {
        g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT " %d %s", entry->run,
                                               entry->session, field_text(body, "action") ?: "");
        json_put_copy(json_put(all->usage, key, json_object_get(body)), "session", session, "id");
    } else if (streq(entry->kind, "finding") && field(body, "merged_into")) {
        json_object_object_del(all->findings, field_text(body, "id"));
    } else if (streq(entry->kind, "finding") && field_text(body, "id")) {
        json_put_copy(json_put(all->findings, field_text(body, "id"), json_object_get(body)),
                      "session", session, "id");
    }
    return true;
}

static Json *describe_sessions(const Selection *selection, Gathered *all)
{
    Json *sessions = json_object_new_array();
    for (gsize i = 0; i < items_count(selection->sessions); i++) {
        Json *stored = item_at(selection->sessions, i);
        Json *session = json_push(sessions, json_object_new_object());
        all->root |= all->backend && field_int(stored, "uid") == 0;
        json_put_copy(session, "id", stored, "id");
        json_put_copy(session, "agent", stored, "agent");
        json_put_time(session, "started", field_int(stored, "started"));
        if (field(stored, "ended"))
            json_put_time(session, "ended", field_int(stored, "ended"));
        else if (field_flag(stored, "live"))
            add_line(all->notes, "running",
                     "the session has not ended, so there may be more to come");
        else
            add_line(all->gaps, "interrupted", "the sensor stopped before the session ended");
    }
    return sessions;
}

static Json *describe_coverage(Gathered *all)
{
    if (all->lost) {
        g_autofree char *detail =
            g_strdup_printf("%" G_GINT64_FORMAT " kernel events were not recorded", all->lost);
        add_line(all->gaps, "lost", detail);
    }
    if (!all->backend)
        add_line(all->notes, "no_kernel",
                 "only a log was replayed, so no kernel event confirms or contradicts it");
    if (all->backend && all->lines == 0)
        add_line(all->notes, "no_harness",
                 "no harness reported, so findings name no tool call and no cause, and nothing was "
                 "gated");
    if (all->root)
        add_line(all->notes, "root",
                 "the agent ran as root, and so could have defeated the sensor");
    Json *coverage = json_object_new_object();
    json_put_text(coverage, "backend", all->backend);
    json_put_int(coverage, "lost", all->lost);
    json_put_texts(coverage, "gaps", all->gaps);
    json_put_texts(coverage, "notes", all->notes);
    json_put_int(coverage, "events", all->events);
    json_put_int(coverage, "decisions", all->decisions);
    json_put_int(coverage, "stopped", all->stops);
    return coverage;
}

static Json *describe_resources(Json *usage)
{
    static const char *const sums[] = {"cpu_ms", "written_bytes", "processes"};
    Json *total = json_tokener_parse(
        "{'cpu_ms':0,'peak_bytes':0,'written_bytes':0,'processes':0,'actions':[]}");
    json_object_object_foreach (usage, key, each) {
        for (gsize i = 0; key && i < G_N_ELEMENTS(sums); i++)
            json_put_int(total, sums[i], field_int(total, sums[i]) + field_int(each, sums[i]));
        json_put_int(total, "peak_bytes",
                     MAX(field_int(total, "peak_bytes"), field_int(each, "peak_bytes")));
        if (field(each, "action"))
            json_push(field(total, "actions"), json_object_get(each));
    }
    return total;
}

static Json *surest_first(Json *by_id, bool suppressed)
{
    Json *findings = json_object_new_array();
    for (const char *const *confidence = confidences; *confidence; confidence++) {
        json_object_object_foreach (by_id, id, finding)
            if (id && streq(field_text(finding, "confidence"), *confidence) &&
                (field(finding, "rule") != NULL) == suppressed)
                json_push(findings, json_object_get(finding));
    }
    return findings;
}

gint64 report_count(Json *report, const char *confidence)
{
    Json *findings = field(report, "findings");
    gint64 count = 0;
    for (gsize i = 0; i < items_count(findings); i++)
        count += streq(field_text(item_at(findings, i), "confidence"), confidence);
    return count;
}

Json *report_summary(Json *report)
{
    Json *session = item_at(field(report, "sessions"), 0);
    Json *coverage = field(report, "coverage");
    json_put_copy(session, "session", session, "id");
    json_put_copy(session, "verdict", report, "verdict");
    json_put_copy(session, "actions", coverage, "decisions");
    json_put_copy(session, "stopped", coverage, "stopped");
    json_put_copy(session, "events", coverage, "events");
    json_put_int(session, "high", report_count(report, "high"));
    json_put_int(session, "medium", report_count(report, "medium"));
    return session;
}

bool report_fails(Json *report, const char *level, char **allowed)
{
    int least = name_index(fail_levels, level);
    if (report_count(report, "high") || (least <= 1 && report_count(report, "medium")))
        return true;
    Json *gaps = field(field(report, "coverage"), "gaps");
    for (gsize i = 0; least == 0 && i < items_count(gaps); i++) {
        const char *gap = json_object_get_string(item_at(gaps, i));
        g_autofree char *name = g_strndup(gap, strcspn(gap, ":"));
        if (!allowed || !g_strv_contains((const char *const *)allowed, name))
            return true;
    }
    return false;
}

static const char *verdict_of(Json *report, const Gathered *all)
{
    if (report_fails(report, "medium", NULL))
        return "findings";
    return all->gaps->len ? "degraded" : "clean";
}

Json *report_build(const Selection *selection, GError **error)
{
    g_autoptr(Json) findings = json_object_new_object();
    g_autoptr(Json) stopped = json_object_new_array();
    g_autoptr(GPtrArray) gaps = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Json) usage = json_object_new_object();
    Gathered all = {findings, stopped, usage, gaps, notes};
    Json *report = NULL;
    if (selection_each(selection, "kernel loss log allowed stopped", true, gather_counts, &all,
                       error) &&
        selection_each(selection, "run gap stopped finding usage", false, gather, &all, error)) {
        report = json_object_new_object();
        json_put_text(report, "verdict", NULL);
        json_put(report, "sessions", describe_sessions(selection, &all));
        json_put(report, "coverage", describe_coverage(&all));
        json_put(report, "findings", surest_first(findings, false));
        json_put(report, "suppressed", surest_first(findings, true));
        json_put(report, "resources", describe_resources(usage));
        json_put(report, "stopped", json_object_get(stopped));
        json_put_text(report, "verdict", verdict_of(report, &all));
    }
    g_free(all.backend);
    return report;
}
