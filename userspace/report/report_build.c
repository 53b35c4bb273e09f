/* Builds a report from the journal. */
#include "correlator/events/log_event.h"
#include "userspace/harness/harnesses.h"
#include "userspace/report/outcome.h"
#include "userspace/report/report.h"
#include "userspace/store/triage.h"

#define FLAGGED_LISTED_MAX 1000

/*
 * A finding or a usage is stored again whenever it changes, and only its latest version counts. So
 * they are collected unread, in JSON objects, which keep the order of first appearance.
 */
typedef struct {
    Report *report;
    Json *findings;            /* by id */
    Json *usage;               /* by run, session and action */
    GArray *outcomes;          /* CallOutcome: one for each decision that did not allow */
    GHashTable *flagged_by_id; /* by session and id → its place in `outcomes`, from 1 */
    GHashTable *runs_with_findings;
    gint64 lines;
    Micros first_loss;
} Builder;

static void builder_clear(Builder *self)
{
    g_clear_pointer(&self->report, report_free);
    json_object_put(self->findings);
    json_object_put(self->usage);
    g_array_unref(self->outcomes);
    g_hash_table_unref(self->flagged_by_id);
    g_hash_table_unref(self->runs_with_findings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Builder, builder_clear)

static const char *id_of(const StoredSession *session)
{
    return session ? session->id : NULL;
}

static void add_note(Builder *self, const char *name, const char *detail)
{
    g_autofree char *line = g_strdup_printf("%s: %s", name, detail);
    list_add_once(self->report->coverage.notes, line, G_MAXUINT);
}

static void add_gap(Builder *self, const char *name, const char *detail, Micros time,
                    const StoredSession *session)
{
    report_gaps_add(self->report->coverage.gaps, name, detail, time, id_of(session));
}

static bool count_entry(const Entry *entry, const StoredSession *session, void *data)
{
    Builder *self = data;
    Coverage *coverage = &self->report->coverage;
    coverage->events += streq(entry->kind, "kernel") ? entry->count : 0;
    coverage->lost += streq(entry->kind, "loss") ? entry->count : 0;
    coverage->decisions += is_one_of(entry->kind, "allowed stopped");
    self->lines += streq(entry->kind, "log") && session;
    if (streq(entry->kind, "loss") && !self->first_loss)
        self->first_loss = entry->time;
    return true;
}

/* The correlator knows no harness, so the advice on how to fix a silent hook is added here. */
static void take_gap(Builder *self, Json *gap, Micros time, const StoredSession *session)
{
    const Harness *harness = harness_of_program(field_text(gap, "program") ?: "");
    const char *detail = field_text(gap, "detail");
    g_autofree char *with_fix = harness && harness->hooks_off
                                    ? g_strconcat(detail ?: "", ": ", harness->hooks_off, NULL)
                                    : NULL;
    add_gap(self, field_text(gap, "name"), with_fix ?: detail, time, session);
}

static void take_run(Builder *self, Json *line)
{
    RunInfo run = run_info_read(line);
    if (run.backend)
        set_text(&self->report->coverage.backend, run.backend);
    if (!run.late)
        return;

    char started[TIME_TEXT_BYTES];
    time_format(run.started, started);
    g_autofree char *since =
        g_strdup_printf("coverage began at %s, when the processes were already running", started);
    add_note(self, "late", since);
}

static char *key_of_call(const StoredSession *session, const char *id)
{
    return g_strjoin("\n", id_of(session) ?: "", id, NULL);
}

/* A decision past the limit is only counted, so no more than its outcome is kept. */
static void take_flagged(Builder *self, Json *body, const StoredSession *session)
{
    json_object_object_del(body, "objective");
    json_object_object_del(body, "touches");
    if (session)
        json_put_text(body, "session", session->id);

    g_autoptr(StoredDecision) decision = stored_decision_new(body);
    g_array_append_val(self->outcomes, decision->outcome);
    g_hash_table_insert(self->flagged_by_id, key_of_call(session, decision->id),
                        GUINT_TO_POINTER(self->outcomes->len));
    if (self->report->flagged->len < FLAGGED_LISTED_MAX)
        g_ptr_array_add(self->report->flagged, g_steal_pointer(&decision));
}

static void take_answer(Builder *self, Json *answer, Micros time, const StoredSession *session)
{
    g_autofree char *key = key_of_call(session, stored_answer_read(answer).action);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(self->flagged_by_id, key));
    if (!number)
        return;

    CallOutcome *outcome = &g_array_index(self->outcomes, CallOutcome, number - 1);
    *outcome = call_outcome_after(*outcome, answer);
    if (number <= self->report->flagged->len)
        stored_decision_add_answer(self->report->flagged->pdata[number - 1], answer, time);
}

static void take_usage(Builder *self, const Entry *entry, Json *usage, const StoredSession *session)
{
    g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT " %d %s", entry->run, entry->session,
                                           field_text(usage, "action") ?: "");
    json_put(self->usage, key, json_object_get(usage));
    if (session)
        json_put_text(usage, "session", session->id);
}

static void take_finding(Builder *self, gint64 run, Json *finding, const StoredSession *session)
{
    const char *id = field_text(finding, "id");
    if (!id)
        return;
    if (field(finding, "merged_into")) {
        json_object_object_del(self->findings, id);
        return;
    }
    json_put(self->findings, id, json_object_get(finding));
    if (session)
        json_put_text(finding, "session", session->id);
    g_hash_table_add(self->runs_with_findings, GSIZE_TO_POINTER(run));
}

static bool take_entry(const Entry *entry, const StoredSession *session, void *data)
{
    Builder *self = data;
    g_autoptr(Json) body = entry_object(entry);
    if (!body)
        add_gap(self, "damaged", "a record in the store can't be read", entry->time, session);
    else if (streq(entry->kind, "run"))
        take_run(self, body);
    else if (streq(entry->kind, "gap"))
        take_gap(self, body, entry->time, session);
    else if (streq(entry->kind, "stopped"))
        take_flagged(self, body, session);
    else if (streq(entry->kind, "answer"))
        take_answer(self, body, entry->time, session);
    else if (streq(entry->kind, "changes") && field(body, "text"))
        add_note(self, "undo", field_text(body, "text"));
    else if (streq(entry->kind, "changes"))
        report_changes_add(&self->report->changes, body);
    else if (streq(entry->kind, "usage"))
        take_usage(self, entry, body, session);
    else
        take_finding(self, entry->run, body, session);
    return true;
}

static Json *read_triage(const Builder *self, Store *store, GError **error)
{
    g_autoptr(Json) records = json_object_new_array();
    g_autoptr(GList) runs = g_hash_table_get_keys(self->runs_with_findings);
    for (const GList *run = runs; run; run = run->next) {
        g_autoptr(Json) more = triage_records(store, (gint64)GPOINTER_TO_SIZE(run->data), error);
        if (!more)
            return NULL;
        for (gsize i = 0; i < items_count(more); i++)
            json_push(records, json_object_get(item_at(more, i)));
    }
    return g_steal_pointer(&records);
}

static int surest_first(const void *a, const void *b)
{
    return (int)(*(const StoredFinding *const *)b)->confidence -
           (int)(*(const StoredFinding *const *)a)->confidence;
}

static void add_findings(Builder *self, Json *triage)
{
    Report *report = self->report;
    json_object_object_foreach (self->findings, id, object) {
        g_autoptr(StoredFinding) finding = stored_finding_new(object);
        if (!id || finding->confidence == CONFIDENCE_NONE)
            continue;
        stored_finding_apply_triage(finding, triage);
        GPtrArray *list = finding->rule ? report->suppressed : report->findings;
        g_ptr_array_add(list, g_steal_pointer(&finding));
    }
    g_ptr_array_sort(report->findings, surest_first);
    g_ptr_array_sort(report->suppressed, surest_first);
}

static void count_flagged(Coverage *coverage, const GArray *outcomes)
{
    coverage->flagged = outcomes->len;
    for (guint i = 0; i < outcomes->len; i++) {
        CallOutcome outcome = g_array_index(outcomes, CallOutcome, i);
        coverage->stopped += call_outcome_is_stop(outcome);
        coverage->approved += outcome == CALL_APPROVED;
    }
    coverage->observed = coverage->flagged - coverage->stopped - coverage->approved;
}

static void add_sessions(Builder *self, const Selection *selection)
{
    EACH (const StoredSession, session, selection->sessions) {
        g_ptr_array_add(self->report->sessions, stored_session_ref(session));
        if (session->live)
            add_note(self, "running", "the session has not ended, so there may be more to come");
        else if (!session->has_ended)
            add_gap(self, "interrupted", "the sensor stopped before the session ended", 0, session);
    }
}

static void note_limits_of_coverage(Builder *self)
{
    const Coverage *coverage = &self->report->coverage;
    if (coverage->lost) {
        g_autofree char *detail =
            g_strdup_printf("%" G_GINT64_FORMAT " kernel events were not recorded", coverage->lost);
        add_gap(self, "lost", detail, self->first_loss, NULL);
    }
    if (!coverage->backend) {
        add_note(self, "no_kernel",
                 "only a log was replayed, so no kernel event confirms or contradicts it");
        return;
    }
    if (self->lines == 0)
        add_note(self, "no_harness",
                 "no harness reported, so findings name no tool call and no cause, and nothing was "
                 "gated");
    EACH (const StoredSession, session, self->report->sessions)
        if (session->uid == 0)
            add_note(self, "root", "the agent ran as root, and so could have defeated the sensor");
}

static void sum_usage(Json *all, Resources *total)
{
    json_object_object_foreach (all, key, usage) {
        (void)key;
        total->cpu_ms += field_int(usage, "cpu_ms");
        total->written_bytes += field_int(usage, "written_bytes");
        total->processes += field_int(usage, "processes");
        gint64 peak = field_int(usage, "peak_bytes");
        total->peak_bytes = MAX(total->peak_bytes, peak);
        if (field(usage, "action"))
            json_push(total->actions, json_object_get(usage));
    }
}

Report *report_build(const Selection *selection, GError **error)
{
    g_auto(Builder) builder = {
        .report = report_new(),
        .findings = json_object_new_object(),
        .usage = json_object_new_object(),
        .outcomes = g_array_new(FALSE, FALSE, sizeof(CallOutcome)),
        .flagged_by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .runs_with_findings = g_hash_table_new(NULL, NULL),
    };
    if (!selection_each(selection, "kernel loss log allowed stopped", true, count_entry, &builder,
                        error) ||
        !selection_each(selection, "run gap stopped answer finding usage changes", false,
                        take_entry, &builder, error))
        return NULL;
    g_autoptr(Json) triage = read_triage(&builder, selection->store, error);
    if (!triage)
        return NULL;

    add_sessions(&builder, selection);
    note_limits_of_coverage(&builder);
    add_findings(&builder, triage);
    sum_usage(builder.usage, &builder.report->resources);
    count_flagged(&builder.report->coverage, builder.outcomes);
    report_set_verdict(builder.report);
    return g_steal_pointer(&builder.report);
}
