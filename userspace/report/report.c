#include "userspace/report/report.h"

#include "correlator/events/log_event.h"
#include "userspace/harness/harnesses.h"
#include "userspace/report/finding.h"
#include "userspace/report/gaps.h"
#include "userspace/report/outcome.h"
#include "userspace/store/triage.h"

#define STOPPED_MAX 1000

const char *const fail_levels[] = {"degraded", "medium", "high", NULL};
static const char *const confidences[] = {"high", "medium", "low", NULL};

typedef struct {
    Json *findings;      /* by id, so that the latest version of each wins */
    Json *usage;         /* by run, session and action; likewise */
    Json *flagged;       /* the decisions that did not allow; past STOPPED_MAX, only what tells the
                            outcome */
    Json *flagged_by_id; /* the same, by session and id */
    Json *gaps;          /* by their lines */
    GHashTable *runs_with_findings;
    GPtrArray *notes;
    char *backend;
    gint64 lost, events, decisions, lines;
    Micros first_loss;
    bool root;
} Gathered;

static void gathered_clear(Gathered *all)
{
    Json *values[] = {all->findings, all->usage, all->flagged, all->flagged_by_id, all->gaps};
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++)
        json_object_put(values[i]);
    g_hash_table_unref(all->runs_with_findings);
    g_ptr_array_unref(all->notes);
    g_free(all->backend);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gathered, gathered_clear)

static void add_note(Gathered *all, const char *name, const char *detail)
{
    g_autofree char *line = g_strdup_printf("%s: %s", name, detail);
    list_add_once(all->notes, line, G_MAXUINT);
}

/* Only the first of a gap that repeats is kept. `session` is NULL for one of a whole run. */
static void add_gap(Gathered *all, const char *name, const char *detail, Micros time, Json *session)
{
    g_autofree char *line = g_strdup_printf("%s: %s", name, detail);
    if (!field(all->gaps, line))
        json_put(all->gaps, line, gap_describe(name, detail, time, field_text(session, "id")));
}

static bool gather_counts(const Entry *entry, Json *session, void *data)
{
    Gathered *all = data;
    all->events += streq(entry->kind, "kernel") ? entry->count : 0;
    all->lost += streq(entry->kind, "loss") ? entry->count : 0;
    all->lines += streq(entry->kind, "log") && session;
    all->decisions += is_one_of(entry->kind, "allowed stopped");
    if (streq(entry->kind, "loss") && !all->first_loss)
        all->first_loss = entry->time;
    return true;
}

/* The correlator knows no harness, so the cure for a silent hook is added here. */
static void take_gap(Gathered *all, Json *gap, Micros time, Json *session)
{
    const Harness *harness = harness_of_program(field_text(gap, "program") ?: "");
    const char *detail = field_text(gap, "detail");
    g_autofree char *with_cure = harness && harness->hooks_off
                                     ? g_strconcat(detail ?: "", ": ", harness->hooks_off, NULL)
                                     : NULL;
    add_gap(all, field_text(gap, "name"), with_cure ?: detail, time, session);
}

static void take_run(Gathered *all, Json *run)
{
    set_text(&all->backend, field_text(run, "backend") ?: all->backend);
    g_autofree char *since = g_strdup_printf(
        "coverage began at %s, when the processes were already running", field_text(run, "ts"));
    if (field_flag(run, "late"))
        add_note(all, "late", since);
}

static char *key_of_call(Json *session, const char *id)
{
    return g_strjoin("\n", field_text(session, "id") ?: "", id, NULL);
}

static void take_flagged(Gathered *all, Json *decision, Json *session)
{
    bool is_listed = items_count(all->flagged) < STOPPED_MAX;
    Json *kept =
        json_push(all->flagged, is_listed ? json_object_get(decision) : json_object_new_object());
    if (!is_listed) {
        json_put_copy(kept, "decision", decision, "decision");
        json_put_copy(kept, "enforced", decision, "enforced");
    }
    json_object_object_del(kept, "objective");
    json_object_object_del(kept, "touches");
    json_put_copy(kept, "session", session, "id");

    g_autofree char *key = key_of_call(session, field_text(decision, "id"));
    json_put(all->flagged_by_id, key, json_object_get(kept));
}

static void take_answer(Gathered *all, Json *answer, Micros time, Json *session)
{
    g_autofree char *key = key_of_call(session, field_text(answer, "action"));
    if (field(all->flagged_by_id, key))
        call_add_answer(field(all->flagged_by_id, key), answer, time);
}

static void take_usage(Gathered *all, const Entry *entry, Json *usage, Json *session)
{
    g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT " %d %s", entry->run, entry->session,
                                           field_text(usage, "action") ?: "");
    json_put_copy(json_put(all->usage, key, json_object_get(usage)), "session", session, "id");
}

static void take_finding(Gathered *all, gint64 run, Json *finding, Json *session)
{
    const char *id = field_text(finding, "id");
    if (field(finding, "merged_into")) {
        json_object_object_del(all->findings, id);
        return;
    }
    json_put_copy(json_put(all->findings, id, json_object_get(finding)), "session", session, "id");
    g_hash_table_add(all->runs_with_findings, GSIZE_TO_POINTER(run));
}

static bool gather(const Entry *entry, Json *session, void *data)
{
    Gathered *all = data;
    g_autoptr(Json) body = entry_object(entry);
    if (!body)
        add_gap(all, "damaged", "a record in the store can't be read", entry->time, session);
    else if (streq(entry->kind, "run"))
        take_run(all, body);
    else if (streq(entry->kind, "gap"))
        take_gap(all, body, entry->time, session);
    else if (streq(entry->kind, "stopped"))
        take_flagged(all, body, session);
    else if (streq(entry->kind, "answer"))
        take_answer(all, body, entry->time, session);
    else if (streq(entry->kind, "usage"))
        take_usage(all, entry, body, session);
    else if (field_text(body, "id"))
        take_finding(all, entry->run, body, session);
    return true;
}

static bool apply_triage(Gathered *all, Store *store, GError **error)
{
    g_autoptr(Json) records = json_object_new_array();
    g_autoptr(GList) runs = g_hash_table_get_keys(all->runs_with_findings);
    for (const GList *run = runs; run; run = run->next) {
        g_autoptr(Json) more = triage_records(store, (gint64)GPOINTER_TO_SIZE(run->data), error);
        if (!more)
            return false;
        for (gsize i = 0; i < items_count(more); i++)
            json_push(records, json_object_get(item_at(more, i)));
    }
    json_object_object_foreach (all->findings, id, finding)
        if (id)
            triage_apply(finding, records);
    return true;
}

/* Counts all into `coverage`, and returns those that are listed. */
static Json *describe_flagged(Json *flagged, Json *coverage)
{
    Json *listed = json_object_new_array();
    gint64 stopped = 0;
    gint64 approved = 0;
    for (gsize i = 0; i < items_count(flagged); i++) {
        Json *decision = item_at(flagged, i);
        CallOutcome outcome = call_outcome_of(decision);
        stopped += call_outcome_is_stop(outcome);
        approved += outcome == CALL_APPROVED;
        json_put_text(decision, "outcome", call_outcome_names[outcome]);
        if (i < STOPPED_MAX)
            json_push(listed, json_object_get(decision));
    }
    json_put_int(coverage, "flagged", (gint64)items_count(flagged));
    json_put_int(coverage, "stopped", stopped);
    json_put_int(coverage, "approved", approved);
    json_put_int(coverage, "observed", (gint64)items_count(flagged) - stopped - approved);
    return listed;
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
            add_note(all, "running", "the session has not ended, so there may be more to come");
        else
            add_gap(all, "interrupted", "the sensor stopped before the session ended", 0, stored);
    }
    return sessions;
}

static Json *describe_coverage(Gathered *all)
{
    if (all->lost) {
        g_autofree char *detail =
            g_strdup_printf("%" G_GINT64_FORMAT " kernel events were not recorded", all->lost);
        add_gap(all, "lost", detail, all->first_loss, NULL);
    }
    if (!all->backend)
        add_note(all, "no_kernel",
                 "only a log was replayed, so no kernel event confirms or contradicts it");
    if (all->backend && all->lines == 0)
        add_note(all, "no_harness",
                 "no harness reported, so findings name no tool call and no cause, and nothing was "
                 "gated");
    if (all->root)
        add_note(all, "root", "the agent ran as root, and so could have defeated the sensor");
    Json *coverage = json_object_new_object();
    json_put_text(coverage, "backend", all->backend);
    json_put_int(coverage, "lost", all->lost);
    json_put(coverage, "gaps", json_object_new_array());
    json_put(coverage, "gap_details", json_object_new_array());
    json_object_object_foreach (all->gaps, line, gap)
        if (line)
            coverage_add_gap(coverage, json_object_get(gap));
    json_put_texts(coverage, "notes", all->notes);
    json_put_int(coverage, "events", all->events);
    json_put_int(coverage, "decisions", all->decisions);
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

gint64 report_count_open(Json *report, const char *level)
{
    Json *findings = field(report, "findings");
    gint64 count = 0;
    for (gsize i = 0; i < items_count(findings); i++) {
        const char *confidence = field_text(item_at(findings, i), "confidence");
        count += finding_is_open(item_at(findings, i)) &&
                 name_index(fail_levels, confidence) >= name_index(fail_levels, level);
    }
    return count;
}

Json *report_summary(Json *report)
{
    Json *session = item_at(field(report, "sessions"), 0);
    Json *coverage = field(report, "coverage");
    json_put_copy(session, "session", session, "id");
    json_put_copy(session, "verdict", report, "verdict");
    json_put_copy(session, "actions", coverage, "decisions");
    json_put_copy(session, "flagged", coverage, "flagged");
    json_put_copy(session, "stopped", coverage, "stopped");
    json_put_int(session, "open", report_count_open(report, "medium"));
    json_put_copy(session, "events", coverage, "events");
    json_put_int(session, "high", report_count(report, "high"));
    json_put_int(session, "medium", report_count(report, "medium"));
    return session;
}

bool report_fails(Json *report, const char *level, char **allowed)
{
    int least = name_index(fail_levels, level);
    if (report_count_open(report, level))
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

const char *report_verdict(Json *report)
{
    if (report_count(report, "high") || report_count(report, "medium"))
        return "findings";
    return items_count(field(field(report, "coverage"), "gaps")) ? "degraded" : "clean";
}

Json *report_build(const Selection *selection, GError **error)
{
    g_auto(Gathered) all = {
        .findings = json_object_new_object(),
        .usage = json_object_new_object(),
        .flagged = json_object_new_array(),
        .flagged_by_id = json_object_new_object(),
        .gaps = json_object_new_object(),
        .runs_with_findings = g_hash_table_new(NULL, NULL),
        .notes = list_new(),
    };
    if (!selection_each(selection, "kernel loss log allowed stopped", true, gather_counts, &all,
                        error) ||
        !selection_each(selection, "run gap stopped answer finding usage", false, gather, &all,
                        error) ||
        !apply_triage(&all, selection->store, error))
        return NULL;

    Json *report = json_object_new_object();
    json_put_text(report, "verdict", NULL);
    json_put(report, "sessions", describe_sessions(selection, &all));
    Json *coverage = json_put(report, "coverage", describe_coverage(&all));
    json_put(report, "findings", surest_first(all.findings, false));
    json_put(report, "suppressed", surest_first(all.findings, true));
    json_put(report, "resources", describe_resources(all.usage));
    json_put(report, "stopped", describe_flagged(all.flagged, coverage));
    json_put_text(report, "verdict", report_verdict(report));
    return report;
}
