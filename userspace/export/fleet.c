#include "userspace/export/fleet.h"

#include "correlator/events/log_event.h"
#include "userspace/export/jetstream.h"
#include "userspace/report/report.h"
#include "userspace/report/terminal.h"

#define TRIES 6

/* The latest version of each record, however often it was delivered. */
static Json *latest_of(Json *messages, const char *type)
{
    Json *latest = json_object_new_object();
    for (gsize i = 0; i < items_count(messages); i++) {
        Json *message = item_at(messages, i);
        g_autofree char *key =
            g_strjoin("\n", field_text(message, "host"), field_text(message, "id"), NULL);
        if (streq(field_text(message, "type"), type) && field_text(message, "host") &&
            field_text(message, "id") &&
            field_int(message, "seq") >= field_int(field(latest, key), "seq"))
            json_put(latest, key, json_object_get(message));
    }
    return latest;
}

static int gravest_first(const void *a, const void *b)
{
    Json *one = *(Json *const *)a;
    Json *other = *(Json *const *)b;
    return g_strcmp0(field_text(one, "host"), field_text(other, "host")) ?: g_strcmp0(field_text(one, "agent"), field_text(other, "agent"))
           ?: export_severity(other) - export_severity(one);
}

static Json *find_recurring(Json *findings)
{
    g_autoptr(Json) hosts_by_place = json_object_new_object();
    for (gsize i = 0; i < items_count(findings); i++) {
        Json *finding = item_at(findings, i);
        for (gsize j = 0;
             export_severity(finding) > 2 && j < items_count(field(finding, "evidence")); j++) {
            Json *evidence = item_at(field(finding, "evidence"), j);
            const char *place = field_text(evidence, "host");
            place = place && !streq(place, "unknown") ? place : field_text(evidence, "address");
            if (place)
                json_put(field(hosts_by_place, place)
                             ?: json_put(hosts_by_place, place, json_object_new_object()),
                         field_text(finding, "host"), NULL);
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

static void describe_hosts(Json *report, Json *beats, Json *sessions, Micros silent_after)
{
    Json *gaps = json_put(json_put(report, "coverage", json_object_new_object()), "gaps",
                          json_object_new_array());
    for (gsize i = 0; i < items_count(beats); i++) {
        Json *host = item_at(beats, i);
        bool silent = g_get_real_time() - field_time(host, "ts") > silent_after;
        json_put_flag(host, "silent", silent);
        json_put_int(host, "sessions", 0);
        json_put_int(host, "degraded", 0);
        json_object_object_foreach (sessions, key, session) {
            bool own = key && streq(field_text(session, "host"), field_text(host, "host"));
            json_put_int(host, "sessions", field_int(host, "sessions") + own);
            json_put_int(host, "degraded",
                         field_int(host, "degraded") +
                             (own && streq(field_text(session, "verdict"), "degraded")));
        }
        g_autofree char *gap =
            g_strconcat(silent ? "silent: " : "degraded: ", field_text(host, "host"), NULL);
        if (silent || field_int(host, "degraded"))
            json_push(gaps, json_object_new_string(gap));
    }
    json_put(report, "hosts", json_object_get(beats));
}

Json *fleet_report(const char *urls, const NatsAccess *access, Micros silent_after, GError **error)
{
    g_autoptr(Json) records = NULL;
    g_autoptr(Json) beats = NULL;
    /* A cluster that has just lost a server needs a moment to choose leaders. */
    for (int tries = 1; !beats; tries++) {
        GError **last = tries == TRIES ? error : NULL;
        g_autoptr(Jetstream) stream = jetstream_connect(urls, access, false, last);
        json_object_put(records);
        records = stream ? jetstream_read(stream, RECORDS_STREAM, last) : NULL;
        beats = records ? jetstream_read(stream, HOSTS_STREAM, last) : NULL;
        if (!beats && tries == TRIES)
            return NULL;
        g_usleep(beats ? 0 : SECOND);
    }
    g_autoptr(Json) by_id = latest_of(records, "finding");
    g_autoptr(Json) sessions = latest_of(records, "session");
    Json *report = json_object_new_object();
    Json *findings = json_put(report, "findings", json_object_new_array());
    json_object_object_foreach (by_id, key, finding)
        if (key && !field(finding, "merged_into") && !field(finding, "rule"))
            json_push(findings, json_object_get(finding));
    json_object_array_sort(findings, gravest_first);
    json_put(report, "recurring", find_recurring(findings));
    describe_hosts(report, beats, sessions, silent_after);

    const char *verdict = "clean";
    if (report_fails(report, "medium", NULL))
        verdict = "findings";
    else if (report_fails(report, "degraded", NULL))
        verdict = "degraded";
    json_put_text(report, "verdict", verdict);
    return report;
}

void fleet_show(Json *report, bool all)
{
    Json *hosts = field(report, "hosts");
    Json *recurring = field(report, "recurring");
    Json *findings = field(report, "findings");
    show("%s: %" G_GINT64_FORMAT " high, %" G_GINT64_FORMAT " medium, on %zu hosts\n",
         field_text(report, "verdict"), report_count(report, "high"),
         report_count(report, "medium"), items_count(hosts));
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
        for (gsize j = 0; j < items_count(findings); j++) {
            Json *finding = item_at(findings, j);
            g_autofree char *session = short_id(field_text(finding, "session") ?: "");
            if (streq(field_text(finding, "host"), field_text(host, "host")) &&
                (all || export_severity(finding) > 2))
                show("  %-6s  %s  %s  (session %s)\n", field_text(finding, "confidence"),
                     field_text(finding, "agent"), field_text(finding, "title"), session);
        }
    }
}
