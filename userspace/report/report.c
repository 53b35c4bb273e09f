#include "userspace/report/report.h"

#include "correlator/base/timestamp.h"

const char *const verdict_names[] = {"clean", "degraded", "findings", NULL};

Report *report_new(void)
{
    Report *self = g_new(Report, 1);
    *self = (Report){
        .sessions = stored_sessions_new(),
        .coverage = {.gaps = report_gaps_new(), .notes = list_new()},
        .findings = stored_findings_new(),
        .suppressed = stored_findings_new(),
        .flagged = g_ptr_array_new_with_free_func((GDestroyNotify)stored_decision_free),
        .resources.actions = json_object_new_array(),
        .changes.files = json_object_new_array(),
    };
    return self;
}

void report_free(Report *self)
{
    GPtrArray *lists[] = {self->sessions, self->coverage.gaps, self->coverage.notes,
                          self->findings, self->suppressed,    self->flagged};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    json_object_put(self->resources.actions);
    json_object_put(self->changes.files);
    json_object_put(self->fleet.hosts);
    g_free(self->fleet.states);
    json_object_put(self->fleet.sessions);
    g_free(self->coverage.backend);
    g_free(self);
}

gint64 report_count(const Report *self, Confidence confidence)
{
    gint64 count = 0;
    EACH (const StoredFinding, finding, self->findings)
        count += finding->confidence == confidence;
    return count;
}

gint64 report_count_open(const Report *self, Confidence least)
{
    gint64 count = 0;
    EACH (const StoredFinding, finding, self->findings)
        count += stored_finding_is_open(finding) && finding->confidence >= least;
    return count;
}

void report_set_verdict(Report *self)
{
    if (report_count(self, CONFIDENCE_HIGH) || report_count(self, CONFIDENCE_MEDIUM))
        self->verdict = VERDICT_FINDINGS;
    else
        self->verdict = self->coverage.gaps->len ? VERDICT_DEGRADED : VERDICT_CLEAN;
}

bool report_fails(const Report *self, const char *level, char **allowed)
{
    Confidence least = confidence_named(level);
    if (report_count_open(self, least))
        return true;
    if (least > CONFIDENCE_DEGRADED)
        return false;

    EACH (const ReportGap, gap, self->coverage.gaps)
        if (!allowed || !g_strv_contains((const char *const *)allowed, gap->name))
            return true;
    return false;
}

GPtrArray *report_list_flagged(const Report *self)
{
    GPtrArray *flagged = g_ptr_array_new();
    g_ptr_array_extend(flagged, self->flagged, NULL, NULL);
    return flagged;
}

const StoredDecision *report_take_flagged(GPtrArray *flagged, const StoredFinding *finding)
{
    for (guint i = 0; i < flagged->len; i++) {
        const StoredDecision *decision = flagged->pdata[i];
        if (streq(decision->id, finding->action) && streq(decision->session, finding->session))
            return g_ptr_array_steal_index(flagged, i);
    }
    return NULL;
}

Json *report_session_to_json(const StoredSession *session)
{
    Json *object = json_object_new_object();
    json_put_text(object, "id", session->id);
    json_put_text(object, "agent", session->agent);
    json_put_time(object, "started", session->started);
    if (session->has_ended)
        json_put_time(object, "ended", session->ended);
    return object;
}

void report_put_gaps(const Report *self, Json *coverage)
{
    g_autoptr(GPtrArray) lines = list_new();
    EACH (const ReportGap, gap, self->coverage.gaps)
        g_ptr_array_add(lines, report_gap_line(gap));
    json_put_texts(coverage, "gaps", lines);
    json_put(coverage, "gap_details", report_gaps_to_json(self->coverage.gaps));
}

static Json *coverage_to_json(const Report *self)
{
    const Coverage *coverage = &self->coverage;
    Json *object = json_object_new_object();
    json_put_text(object, "backend", coverage->backend);
    json_put_int(object, "lost", coverage->lost);
    report_put_gaps(self, object);
    json_put_texts(object, "notes", coverage->notes);
    json_put_int(object, "events", coverage->events);
    json_put_int(object, "decisions", coverage->decisions);
    json_put_int(object, "flagged", coverage->flagged);
    json_put_int(object, "stopped", coverage->stopped);
    json_put_int(object, "approved", coverage->approved);
    json_put_int(object, "observed", coverage->observed);
    return object;
}

static Json *resources_to_json(const Resources *resources)
{
    Json *object = json_object_new_object();
    json_put_int(object, "cpu_ms", resources->cpu_ms);
    json_put_int(object, "peak_bytes", resources->peak_bytes);
    json_put_int(object, "written_bytes", resources->written_bytes);
    json_put_int(object, "processes", resources->processes);
    json_put(object, "actions", json_object_get(resources->actions));
    return object;
}

Json *report_to_json(const Report *self)
{
    Json *object = json_object_new_object();
    json_put_text(object, "verdict", verdict_names[self->verdict]);
    Json *sessions = json_put(object, "sessions", json_object_new_array());
    EACH (const StoredSession, session, self->sessions)
        json_push(sessions, report_session_to_json(session));
    json_put(object, "coverage", coverage_to_json(self));
    json_put(object, "findings", stored_findings_to_json(self->findings));
    json_put(object, "suppressed", stored_findings_to_json(self->suppressed));
    json_put(object, "resources", resources_to_json(&self->resources));
    json_put(object, "changes", json_object_get(self->changes.files));
    Json *stopped = json_put(object, "stopped", json_object_new_array());
    EACH (const StoredDecision, decision, self->flagged)
        json_push(stopped, json_object_get(stored_decision_to_json(decision)));
    return object;
}
