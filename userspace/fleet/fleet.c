#include "userspace/fleet/fleet.h"

#include "correlator/events/log_event.h"
#include "userspace/fleet/jetstream.h"
#include "userspace/fleet/records.h"
#include "userspace/report/finding.h"
#include "userspace/report/gaps.h"
#include "userspace/report/report.h"
#include "userspace/report/terminal.h"
#include "userspace/report/wording.h"

static int gravest_first(const void *a, const void *b)
{
    Json *one = *(Json *const *)a;
    Json *other = *(Json *const *)b;
    return g_strcmp0(field_text(one, "host"), field_text(other, "host")) ?: g_strcmp0(field_text(one, "agent"), field_text(other, "agent"))
           ?: finding_severity(other) - finding_severity(one);
}

static Json *find_recurring(Json *findings)
{
    g_autoptr(Json) hosts_by_place = json_object_new_object();
    for (gsize i = 0; i < items_count(findings); i++) {
        Json *finding = item_at(findings, i);
        for (gsize j = 0;
             finding_severity(finding) > 2 && j < items_count(field(finding, "evidence")); j++) {
            const char *place = evidence_place(item_at(field(finding, "evidence"), j));
            if (place)
                json_put(json_ensure_object(hosts_by_place, place), field_text(finding, "host"),
                         NULL);
        }
    }
    Json *recurring = json_object_new_array();
    json_object_object_foreach (hosts_by_place, place, hosts) {
        if (json_object_object_length(hosts) < 2)
            continue;
        Json *entry = json_push(recurring, json_object_new_object());
        json_put_text(entry, "destination", place);
        Json *names = json_put(entry, "hosts", json_object_new_array());
        json_object_object_foreach (hosts, name, nothing)
            json_push(names, nothing ?: json_object_new_string(name));
    }
    return recurring;
}

static void add_host_gap(Json *report, const char *name, Json *host)
{
    coverage_add_gap(field(report, "coverage"),
                     gap_describe(name, field_text(host, "host"), field_time(host, "ts"), NULL));
}

/* A host that has sent records but no heartbeat counts as silent. */
static Json *host_of_record(Json *hosts, Json *record)
{
    const char *name = field_text(record, "host");
    Json *host = json_ensure_object(hosts, name);
    json_put_text(host, "host", name);
    if (!field(host, "ts"))
        json_put_time(host, "ts", 0);
    return host;
}

static void describe_hosts(Json *report, const FleetRecords *records, Micros silent_after)
{
    for (gsize i = 0; i < items_count(field(report, "findings")); i++)
        host_of_record(records->hosts, item_at(field(report, "findings"), i));
    for (gsize i = 0; i < items_count(field(report, "sessions")); i++) {
        Json *session = item_at(field(report, "sessions"), i);
        Json *host = host_of_record(records->hosts, session);
        bool has_gaps = streq(field_text(session, "verdict"), "degraded") ||
                        items_count(field(session, "gap_details"));
        json_put_int(host, "sessions", field_int(host, "sessions") + 1);
        json_put_int(host, "degraded", field_int(host, "degraded") + has_gaps);
    }

    Json *hosts = json_put(report, "hosts", json_object_new_array());
    json_object_object_foreach (records->hosts, name, host) {
        json_put_text(json_push(hosts, json_object_get(host)), "host", name);
        json_put_int(host, "sessions", field_int(host, "sessions"));
        json_put_int(host, "degraded", field_int(host, "degraded"));
        json_put_flag(host, "silent", g_get_real_time() - field_time(host, "ts") > silent_after);
        if (field_flag(host, "silent"))
            add_host_gap(report, "silent", host);
        if (field_int(host, "refused"))
            add_host_gap(report, "refused", host);
        if (field_int(host, "degraded"))
            add_host_gap(report, "degraded", host);
    }
}

/* A host told of a session as it ended, and its findings may have been closed since. */
static void refresh_headlines(Json *report)
{
    g_autoptr(Json) by_session = json_object_new_object();
    for (gsize i = 0; i < items_count(field(report, "findings")); i++) {
        Json *finding = item_at(field(report, "findings"), i);
        g_autofree char *key =
            g_strjoin("\n", field_text(finding, "host"), field_text(finding, "session"), NULL);
        Json *own = field(by_session, key)
                        ?: json_put(by_session, key,
                                    json_tokener_parse("{'verdict':'findings','findings':[]}"));
        json_push(field(own, "findings"), json_object_get(finding));
    }
    for (gsize i = 0; i < items_count(field(report, "sessions")); i++) {
        Json *session = item_at(field(report, "sessions"), i);
        g_autofree char *key =
            g_strjoin("\n", field_text(session, "host"), field_text(session, "id"), NULL);
        if (!streq(field_text(session, "verdict"), "findings") || !field(by_session, key))
            continue;
        g_autofree char *headline = report_headline(field(by_session, key));
        json_put_text(session, "headline", headline);
    }
}

Json *fleet_report(const char *urls, const NatsAccess *access, const char *session,
                   Micros silent_after, GError **error)
{
    g_autoptr(FleetRecords) records = fleet_records_read(urls, access, error);
    if (!records)
        return NULL;

    g_autoptr(Json) report =
        json_tokener_parse("{'verdict':null,'sessions':[],'coverage':{'gaps':[],'gap_details':[]},'"
                           "findings':[],'suppressed':[]}");
    json_object_object_foreach (records->findings, key, finding)
        if (key && g_str_has_prefix(field_text(finding, "session") ?: "", session ?: ""))
            json_push(field(report, field(finding, "rule") ? "suppressed" : "findings"),
                      json_object_get(finding));
    json_object_object_foreach (records->sessions, name, summary)
        if (name && g_str_has_prefix(field_text(summary, "id"), session ?: ""))
            json_push(field(report, "sessions"), json_object_get(summary));
    if (session && !items_count(field(report, "sessions")) &&
        !items_count(field(report, "findings"))) {
        fail(error, "no session of the fleet starts with \"%s\"", session);
        return NULL;
    }

    json_object_array_sort(field(report, "findings"), gravest_first);
    json_put(report, "recurring", find_recurring(field(report, "findings")));
    describe_hosts(report, records, silent_after);
    refresh_headlines(report);
    json_put_text(report, "verdict", report_verdict(report));
    return g_steal_pointer(&report);
}

static Json *find_finding(const FleetRecords *records, const char *id, GError **error)
{
    Json *found = NULL;
    guint count = 0;
    json_object_object_foreach (records->findings, key, finding) {
        if (key && g_str_has_prefix(field_text(finding, "id"), id)) {
            found = finding;
            count++;
        }
    }
    if (count == 1)
        return found;
    fail(error, "%s of the fleet starts with \"%s\"",
         count ? "more than one finding" : "no finding", id);
    return NULL;
}

Json *fleet_triage(const char *urls, const NatsAccess *access, const Triage *triage, GError **error)
{
    g_autoptr(FleetRecords) records = fleet_records_read(urls, access, error);
    Json *finding = records ? find_finding(records, triage->finding, error) : NULL;
    g_autoptr(Json) record = finding ? triage_record_new(triage, finding, error) : NULL;
    g_autoptr(Jetstream) stream = record ? jetstream_connect(urls, access, error) : NULL;
    if (!stream)
        return NULL;

    json_put_text(record, "type", TRIAGE_KIND);
    json_put_copy(record, "host", finding, "host");
    if (jetstream_publish(stream, RECORDS_SUBJECT TRIAGE_KIND, NULL, record, error) !=
        PUBLISH_TAKEN)
        return NULL;

    g_autoptr(Json) all = json_object_get(field(finding, TRIAGE_KIND)) ?: json_object_new_array();
    json_push(all, json_object_get(record));
    triage_apply(finding, all);
    return json_object_get(finding);
}

static void show_finding(Json *finding)
{
    g_autofree char *session = short_id(field_text(finding, "session") ?: "");
    g_autofree char *title = finding_title(finding);
    show("  %-6s  %s  %s: %s  (%s, session %s)\n", field_text(finding, "confidence"),
         field_text(finding, "id"), title, field_text(finding, "subject") ?: "-",
         field_text(finding, "agent"), session);
}

void fleet_show(Json *report, bool all)
{
    Json *hosts = field(report, "hosts");
    Json *recurring = field(report, "recurring");
    Json *findings = field(report, "findings");
    g_autofree char *headline = report_headline(report);
    g_autofree char *extent = report_extent(report);
    show("%s\n", headline);
    show("%s\n", extent);
    for (gsize i = 0; i < items_count(recurring); i++)
        show("  recurs   %s, from %s\n", field_text(item_at(recurring, i), "destination"),
             object_text(field(item_at(recurring, i), "hosts")));
    for (gsize i = 0; i < items_count(hosts); i++) {
        Json *host = item_at(hosts, i);
        g_autofree char *heard = date_text(field_time(host, "ts"));
        show("\n");
        show("%s: %s sessions, %s degraded; %s %s\n", field_text(host, "host"),
             field_text(host, "sessions"), field_text(host, "degraded"),
             field_flag(host, "silent") ? "SILENT since" : "heard at", heard);
        if (field_int(host, "refused"))
            show("  gap     the cluster has refused %s of its records; %s\n",
                 field_text(host, "refused"), gap_advice("refused"));
        for (gsize j = 0; j < items_count(findings); j++) {
            Json *finding = item_at(findings, j);
            if (streq(field_text(finding, "host"), field_text(host, "host")) &&
                (all || finding_severity(finding) > 2))
                show_finding(finding);
        }
    }
}
