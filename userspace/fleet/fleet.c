#include "userspace/fleet/fleet.h"

#include "correlator/base/timestamp.h"
#include "userspace/fleet/records.h"
#include "userspace/report/phrases.h"
#include "userspace/report/terminal.h"

typedef struct {
    char *name;
    char *version; /* NULL if it has sent no heartbeat */
    Micros time;   /* of its last heartbeat */
    gint64 refused, sessions, degraded;
    bool is_silent;
} Host;

typedef struct {
    char *destination;
    GPtrArray *hosts; /* their names */
} Recurrence;

static void host_free(void *data)
{
    Host *self = data;
    g_free(self->name);
    g_free(self->version);
    g_free(self);
}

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
    g_ptr_array_unref(self->hosts);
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

/* Adds the host if it is new. One that has sent records but no heartbeat counts as silent. */
static Host *host_named(FleetReport *self, GHashTable *by_name, const char *name)
{
    Host *host = g_hash_table_lookup(by_name, name);
    if (host)
        return host;
    host = g_memdup2(&(Host){g_strdup(name)}, sizeof *host);
    g_ptr_array_add(self->hosts, host);
    g_hash_table_insert(by_name, host->name, host);
    return host;
}

static void list_hosts(FleetReport *self, Json *heartbeats)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    json_object_object_foreach (heartbeats, name, message) {
        Heartbeat heartbeat = heartbeat_read(message);
        Host *host = host_named(self, by_name, name);
        host->version = g_strdup(heartbeat.version);
        host->time = heartbeat.time;
        host->refused = heartbeat.refused;
    }
    EACH (const StoredFinding, finding, self->report->findings)
        host_named(self, by_name, finding->host);

    Json *sessions = self->report->fleet.sessions;
    for (gsize i = 0; i < items_count(sessions); i++) {
        FleetSession session = fleet_session_read(item_at(sessions, i));
        Host *host = host_named(self, by_name, session.host);
        host->sessions++;
        host->degraded += session.has_gaps;
    }
}

static Json *host_to_json(const Host *host)
{
    Json *object = json_object_new_object();
    json_put_text(object, "host", host->name);
    json_put_time(object, "ts", host->time);
    if (host->version) {
        json_put_text(object, "version", host->version);
        json_put_int(object, "refused", host->refused);
    }
    json_put_int(object, "sessions", host->sessions);
    json_put_int(object, "degraded", host->degraded);
    json_put_flag(object, "silent", host->is_silent);
    return object;
}

static void judge_hosts(FleetReport *self, Micros silent_after)
{
    Report *report = self->report;
    report->fleet.host_count = self->hosts->len;
    EACH (Host, host, self->hosts) {
        host->is_silent = g_get_real_time() - host->time > silent_after;
        if (host->is_silent)
            report_gaps_add(report->coverage.gaps, "silent", host->name, host->time, NULL);
        if (host->refused)
            report_gaps_add(report->coverage.gaps, "refused", host->name, host->time, NULL);
        if (host->degraded)
            report_gaps_add(report->coverage.gaps, "degraded", host->name, host->time, NULL);
        json_push(report->fleet.hosts, host_to_json(host));
    }
}

/* A host summarised each session when it ended, and its findings may have been closed since. */
static void refresh_headlines(Report *report)
{
    for (gsize i = 0; i < items_count(report->fleet.sessions); i++) {
        FleetSession session = fleet_session_read(item_at(report->fleet.sessions, i));
        if (!streq(session.verdict, verdict_names[VERDICT_FINDINGS]))
            continue;

        g_autoptr(Report) own = report_new();
        own->verdict = VERDICT_FINDINGS;
        g_ptr_array_set_free_func(own->findings, NULL);
        EACH (StoredFinding, finding, report->findings)
            if (streq(finding->session, session.id) && streq(finding->host, session.host))
                g_ptr_array_add(own->findings, finding);
        g_autofree char *headline = report_headline(own);
        if (own->findings->len > 0)
            json_put_text(session.json, "headline", headline);
    }
}

/* Moves the records of the sessions whose id starts with `prefix` into the report. */
static void take_records(Report *report, FleetRecords *records, const char *prefix)
{
    g_ptr_array_set_free_func(records->findings, NULL);
    EACH (StoredFinding, finding, records->findings) {
        if (g_str_has_prefix(finding->session ?: "", prefix))
            g_ptr_array_add(finding->rule ? report->suppressed : report->findings, finding);
        else
            stored_finding_free(finding);
    }
    json_object_object_foreach (records->sessions, key, record)
        if (key && g_str_has_prefix(fleet_session_read(record).id, prefix))
            json_push(report->fleet.sessions, json_object_get(record));
}

FleetReport *fleet_report_new(const char *urls, const NatsAccess *access, const char *session,
                              Micros silent_after, GError **error)
{
    g_autoptr(FleetRecords) records = fleet_records_read(urls, access, error);
    if (!records)
        return NULL;

    g_autoptr(FleetReport) self = g_new(FleetReport, 1);
    *self = (FleetReport){report_new(), g_ptr_array_new_with_free_func(host_free),
                          g_ptr_array_new_with_free_func(recurrence_free)};
    Report *report = self->report;
    report->fleet = (FleetOverview){0, json_object_new_array(), json_object_new_array()};
    take_records(report, records, session ?: "");
    if (session && !items_count(report->fleet.sessions) && report->findings->len == 0) {
        fail(error, "no session of the fleet starts with \"%s\"", session);
        return NULL;
    }

    g_ptr_array_sort(report->findings, by_host_agent_and_confidence);
    find_recurring(self);
    list_hosts(self, records->hosts);
    judge_hosts(self, silent_after);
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

static void show_host(const Host *host)
{
    g_autofree char *date = date_text(host->time);
    show("\n");
    show("%s: %" G_GINT64_FORMAT " sessions, %" G_GINT64_FORMAT " degraded; %s %s\n", host->name,
         host->sessions, host->degraded, host->is_silent ? "SILENT since" : "last seen at", date);
    if (host->refused)
        show("  gap     the cluster has refused %" G_GINT64_FORMAT " of its records; %s\n",
             host->refused, gap_advice("refused"));
}

void fleet_report_show(const FleetReport *self, bool all)
{
    g_autofree char *headline = report_headline(self->report);
    g_autofree char *extent = report_extent(self->report);
    show("%s\n", headline);
    show("%s\n", extent);
    EACH (const Recurrence, recurrence, self->recurring) {
        g_autoptr(Json) hosts = json_new_texts(recurrence->hosts);
        show("  recurs   %s, from %s\n", recurrence->destination, object_text(hosts));
    }
    EACH (const Host, host, self->hosts) {
        show_host(host);
        EACH (const StoredFinding, finding, self->report->findings)
            if (streq(finding->host, host->name) && (all || stored_finding_counts(finding)))
                show_finding(finding);
    }
}
