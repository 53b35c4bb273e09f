#include "userspace/fleet/fleet.h"

#include "correlator/base/log.h"
#include "userspace/fleet/records.h"
#include "userspace/report/phrases.h"
#include "userspace/report/terminal.h"

typedef struct {
    char *destination;
    GPtrArray *hosts; /* their names */
} Recurrence;

static void recurrence_free(void *data)
{
    Recurrence *self = data;
    g_free(self->destination);
    g_ptr_array_unref(self->hosts);
    g_free(self);
}

void fleet_report_free(FleetReport *self)
{
    report_free(self->report);
    g_ptr_array_unref(self->recurring);
    g_free(self);
}

static int by_host_agent_and_confidence(const void *a, const void *b)
{
    const StoredFinding *one = *(const StoredFinding *const *)a;
    const StoredFinding *other = *(const StoredFinding *const *)b;
    int order = g_strcmp0(one->host, other->host) ?: g_strcmp0(one->agent, other->agent);
    return order ?: (int)other->confidence - (int)one->confidence;
}

static void find_recurring(FleetReport *self)
{
    g_autoptr(GHashTable) by_place = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const StoredFinding, finding, self->report->findings) {
        EACH (const StoredEvidence, piece, finding->evidence) {
            const char *place = stored_evidence_place(piece);
            if (!place || !stored_finding_counts(finding))
                continue;
            Recurrence *known = g_hash_table_lookup(by_place, place);
            if (!known) {
                known = g_memdup2(&(Recurrence){g_strdup(place), list_new()}, sizeof *known);
                g_ptr_array_add(self->recurring, known);
                g_hash_table_insert(by_place, known->destination, known);
            }
            list_add_once(known->hosts, finding->host, G_MAXUINT);
        }
    }
    for (guint i = self->recurring->len; i-- > 0;)
        if (((const Recurrence *)self->recurring->pdata[i])->hosts->len < 2)
            g_ptr_array_remove_index(self->recurring, i);
}

/* A host, or a host and a session on two lines → an array of its findings, which the report owns.
 */
static GHashTable *group_findings(const Report *report, bool by_session)
{
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    EACH (StoredFinding, finding, report->findings) {
        g_autofree char *key =
            g_strjoin("\n", finding->host, by_session ? finding->session : NULL, NULL);
        if (!g_hash_table_contains(groups, key))
            g_hash_table_insert(groups, g_strdup(key), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(groups, key), finding);
    }
    return groups;
}

/* A host summarised each session when it ended, and its findings may have been closed since. */
static void refresh_headlines(Report *report)
{
    g_autoptr(GHashTable) groups = group_findings(report, true);
    for (gsize i = 0; i < items_count(report->fleet.sessions); i++) {
        FleetSession session = fleet_session_read(item_at(report->fleet.sessions, i));
        if (!streq(session.verdict, verdict_names[VERDICT_FINDINGS]))
            continue;
        g_autofree char *key = g_strjoin("\n", session.host, session.id, NULL);
        GPtrArray *findings = g_hash_table_lookup(groups, key);
        if (!findings)
            continue;

        g_autoptr(Report) own = report_new();
        own->verdict = VERDICT_FINDINGS;
        g_ptr_array_set_free_func(own->findings, NULL);
        g_ptr_array_extend(own->findings, findings, NULL, NULL);
        g_autofree char *headline = report_headline(own);
        json_put_text(session.json, "headline", headline);
    }
}

static bool is_in_scope(const FleetScope *scope, const FleetSession *session)
{
    return g_str_has_prefix(session->id ?: "", scope->session ?: "") &&
           g_pattern_match_simple(scope->agent ?: "*", session->agent ?: "") &&
           session->started <= scope->to && (!session->ended || session->ended >= scope->from);
}

static void narrow_open_sessions(Json *heartbeats, const FleetScope *scope)
{
    json_object_object_foreach (heartbeats, host, message) {
        Json *open = host ? heartbeat_read(message).open : NULL;
        for (gsize i = items_count(open); i-- > 0;) {
            FleetSession session = fleet_session_read(item_at(open, i));
            if (!is_in_scope(scope, &session))
                json_object_array_del_idx(open, i, 1);
        }
    }
}

/* Moves the records that are in the scope into the report. */
static void take_records(Report *report, FleetRecords *records, const FleetScope *scope)
{
    g_ptr_array_set_free_func(records->findings, NULL);
    EACH (StoredFinding, finding, records->findings) {
        FleetSession at = {.id = finding->session,
                           .agent = finding->agent,
                           .started = finding->time,
                           .ended = finding->time};
        if (is_in_scope(scope, &at))
            g_ptr_array_add(finding->rule ? report->suppressed : report->findings, finding);
        else
            stored_finding_free(finding);
    }
    json_object_object_foreach (records->sessions, key, record) {
        FleetSession session = fleet_session_read(record);
        if (key && is_in_scope(scope, &session))
            json_push(report->fleet.sessions, json_object_get(record));
    }
    narrow_open_sessions(records->hosts, scope);
}

FleetReport *fleet_report_new(const char *urls, const NatsAccess *access, const FleetScope *scope,
                              const Expectations *expected, GError **error)
{
    g_autoptr(FleetRecords) records = fleet_records_read(urls, access, error);
    if (!records)
        return NULL;

    g_autoptr(FleetReport) self = g_new(FleetReport, 1);
    *self = (FleetReport){report_new(), g_ptr_array_new_with_free_func(recurrence_free)};
    Report *report = self->report;
    report->fleet = (FleetOverview){0, json_object_new_array(), json_object_new_array()};
    take_records(report, records, scope);
    if (scope->session && !items_count(report->fleet.sessions) && report->findings->len == 0) {
        fail(error, "no session of the fleet starts with \"%s\"", scope->session);
        return NULL;
    }

    if (scope->agent && !items_count(report->fleet.sessions) && report->findings->len == 0)
        log_message(
            "no session fits that agent; a name is such as claude-code:ana, or claude-code:*");

    g_ptr_array_sort(report->findings, by_host_agent_and_confidence);
    find_recurring(self);
    coverage_judge_hosts(report, records->hosts, expected);
    report->fleet.states = coverage_count_hosts(report->fleet.hosts);
    refresh_headlines(report);
    report_set_verdict(report);
    return g_steal_pointer(&self);
}

Json *fleet_report_to_json(const FleetReport *self)
{
    const Report *report = self->report;
    Json *object = json_object_new_object();
    json_put_text(object, "verdict", verdict_names[report->verdict]);
    json_put(object, "sessions", json_object_get(report->fleet.sessions));
    report_put_gaps(report, json_put(object, "coverage", json_object_new_object()));
    json_put(object, "findings", stored_findings_to_json(report->findings));
    json_put(object, "suppressed", stored_findings_to_json(report->suppressed));

    Json *recurring = json_put(object, "recurring", json_object_new_array());
    EACH (const Recurrence, recurrence, self->recurring) {
        Json *entry = json_push(recurring, json_object_new_object());
        json_put_text(entry, "destination", recurrence->destination);
        json_put_texts(entry, "hosts", recurrence->hosts);
    }
    json_put(object, "hosts", json_object_get(report->fleet.hosts));
    return object;
}

static void show_finding(const StoredFinding *finding)
{
    g_autofree char *session = short_id(finding->session ?: "");
    g_autofree char *title = finding_title(finding);
    show("  %-6s  %s  %s: %s  (%s, session %s)\n", confidence_names[finding->confidence],
         finding->id, title, finding->subject ?: "-", finding->agent, session);
}

static void show_host(Json *host, const GPtrArray *findings, bool all)
{
    show("\n");
    show("%s: %s\n", field_text(host, "host"), field_text(host, "summary"));
    Json *gaps = field(host, "gaps");
    for (gsize i = 0; i < items_count(gaps); i++)
        show("  gap     %s: %s\n", text_at(gaps, i), gap_advice(text_at(gaps, i)));
    for (guint i = 0; findings && i < findings->len; i++)
        if (all || stored_finding_counts(findings->pdata[i]))
            show_finding(findings->pdata[i]);
}

void fleet_report_show(const FleetReport *self, bool all)
{
    g_autofree char *headline = report_headline(self->report);
    g_autofree char *extent = report_extent(self->report);
    show("%s\n", headline);
    show("%s\n", extent);
    EACH (const Recurrence, recurrence, self->recurring) {
        show("  recurs   %s, from", recurrence->destination);
        EACH (const char, host, recurrence->hosts)
            show(" %s", host);
        show("\n");
    }
    if (self->report->fleet.host_count == 0)
        show("  gap      absent: no host has reported\n");
    g_autoptr(GHashTable) findings = group_findings(self->report, false);
    for (gsize i = 0; i < items_count(self->report->fleet.hosts); i++) {
        Json *host = item_at(self->report->fleet.hosts, i);
        show_host(host, g_hash_table_lookup(findings, field_text(host, "host")), all);
    }
}
