/* Findings, summaries of sessions and heartbeats, for the fleet's report. */
#include "correlator/events/log_event.h"
#include "userspace/export/jetstream.h"
#include "userspace/report/report.h"

#define HEARTBEAT (30 * SECOND)

typedef struct {
    Jetstream *stream;
    Micros beaten;
} Link;

static bool publish_record(Export *self, const char *type, gint64 seq, Json *record, GError **error)
{
    g_autofree char *subject = g_strconcat(RECORDS_SUBJECT, type, NULL);
    g_autofree char *name =
        g_strdup_printf("%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s", self->host,
                        self->identity, seq, field_text(record, "id"));
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    json_put_text(record, "type", type);
    json_put_text(record, "host", self->host);
    return jetstream_publish(((Link *)self->link)->stream, subject, id, record, error);
}

static bool publish_sessions(Export *self, Json *end, GError **error)
{
    g_autoptr(Json) sessions = store_sessions(self->store, field_int(end, "run"), NULL, error);
    for (gsize i = 0; i < items_count(sessions); i++) {
        g_autoptr(Selection) selection = selection_of_session(self->store, item_at(sessions, i));
        g_autoptr(Json) report = report_build(selection, error);
        if (!report ||
            !publish_record(self, "session", field_int(end, "seq"), report_summary(report), error))
            return false;
    }
    return sessions != NULL;
}

static bool beat(Export *self, Link *link, GError **error)
{
    if (link->beaten && g_get_monotonic_time() < link->beaten + HEARTBEAT)
        return true;
    g_autofree char *token = g_compute_checksum_for_string(G_CHECKSUM_SHA256, self->host, -1);
    g_autofree char *subject = g_strconcat(HOSTS_SUBJECT, token, NULL);
    g_autoptr(Json) message = json_object_new_object();
    json_put_text(message, "host", self->host);
    json_put_time(message, "ts", g_get_real_time());
    json_put_text(message, "version", SIDELIGHT_VERSION);
    link->beaten = g_get_monotonic_time();
    return jetstream_publish(link->stream, subject, NULL, message, error);
}

static void disconnect(Export *self)
{
    Link *link = g_steal_pointer(&self->link);
    if (link && link->stream)
        jetstream_close(link->stream);
    g_free(link);
}

static bool send_records(Export *self, Json *items, GError **error)
{
    g_autoptr(Json) findings = export_findings(self, items);
    Link *link = self->link = self->link ?: g_new0(Link, 1);
    link->stream = link->stream ?: jetstream_connect(self->destination, &self->nats, true, error);
    bool sent = link->stream && beat(self, link, error);
    for (gsize i = 0; sent && i < items_count(findings); i++)
        sent = publish_record(self, "finding", field_int(item_at(findings, i), "seq"),
                              item_at(findings, i), error);
    for (gsize i = 0; sent && i < items_count(items); i++)
        sent = !streq(field_text(item_at(items, i), "kind"), "end") ||
               publish_sessions(self, item_at(items, i), error);
    /* The next try may find another server. */
    if (!sent)
        disconnect(self);
    return sent;
}

const Format format_nats = {"nats", "finding end", send_records, disconnect};
