#include "userspace/fleet/records.h"

#include "correlator/base/members.h"
#include "correlator/base/timestamp.h"
#include "userspace/fleet/jetstream.h"
#include "userspace/store/triage.h"

/* For a while after a cluster has lost a server, about one read in three times out. */
#define TRIES_TO_CONNECT 6
#define TRIES_TO_READ 20

bool fleet_read_stream(const char *urls, const NatsAccess *access, const char *name,
                       const char *subject, ObjectFunc *visit, void *data, GError **error)
{
    for (int tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(Jetstream) stream = jetstream_connect(urls, access, &failure);
        if (stream && jetstream_read(stream, name, subject, visit, data, &failure))
            return true;
        bool is_refused = stream && jetstream_is_refused(stream);
        if (is_refused)
            g_prefix_error(&failure,
                           "reading the fleet takes a reader's credentials, not a host's; ");
        if (is_refused || tries >= (stream ? TRIES_TO_READ : TRIES_TO_CONNECT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_usleep(SECOND);
    }
}

static const Member session_members[] = {
    MEMBER(FleetSession, host, MEMBER_TEXT),
    MEMBER(FleetSession, id, MEMBER_TEXT),
    MEMBER(FleetSession, agent, MEMBER_TEXT),
    MEMBER(FleetSession, verdict, MEMBER_TEXT),
    MEMBER(FleetSession, started, MEMBER_TIME),
    MEMBER(FleetSession, ended, MEMBER_TIME),
    {0},
};

FleetSession fleet_session_read(Json *record)
{
    FleetSession self = {record};
    members_read(session_members, record, &self);
    return self;
}

/* Messages are kept unread until the stream ends, since only the latest version of each counts. */
typedef struct {
    Json *findings; /* by host and id */
    Json *triage;   /* likewise: an array of the decisions that were made on the fleet */
    Json *sessions;
} Collected;

static void keep_if_latest(Json *all, const char *key, Json *record)
{
    if (field_int(record, "seq") >= field_int(field(all, key), "seq"))
        json_put(all, key, json_object_get(record));
}

static void keep_once(Json *all, const char *key, Json *record)
{
    Json *list = json_ensure_array(all, key);
    for (gsize i = 0; i < items_count(list); i++)
        if (json_object_equal(item_at(list, i), record))
            return;
    json_push(list, json_object_get(record));
}

static bool take_record(Json *record, void *data)
{
    const Collected *self = data;
    const char *type = field_text(record, "type");
    const char *host = field_text(record, "host");
    const char *id = field_text(record, streq(type, TRIAGE_KIND) ? "finding" : "id");
    if (!host || !id)
        return true;

    /* Runners may share a name and resume one session, each as the first run of its store. */
    const char *run = streq(type, "session") ? field_text(record, "run") : NULL;
    g_autofree char *key = g_strjoin("\n", host, id, run, field_text(record, "started"), NULL);
    if (streq(type, "finding"))
        keep_if_latest(self->findings, key, record);
    else if (streq(type, "session"))
        keep_if_latest(self->sessions, key, record);
    else if (streq(type, TRIAGE_KIND))
        keep_once(self->triage, key, record);
    return true;
}

static bool take_heartbeat(Json *beat, void *data)
{
    const char *host = heartbeat_read(beat).host;
    if (host)
        json_put(((FleetRecords *)data)->hosts, host, json_object_get(beat));
    return true;
}

static int earliest_first(const void *a, const void *b)
{
    Micros one = triage_record_read(*(Json *const *)a).time;
    Micros other = triage_record_read(*(Json *const *)b).time;
    return (one > other) - (one < other);
}

/* The latest decision counts, whether it was made on the host or on the fleet. */
static void apply_triage(StoredFinding *finding, Json *of_fleet)
{
    g_autoptr(Json) records = json_object_new_array();
    Json *lists[] = {field(finding->json, TRIAGE_KIND), of_fleet};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        for (gsize j = 0; j < items_count(lists[i]); j++)
            json_push(records, json_object_get(item_at(lists[i], j)));
    json_object_array_sort(records, earliest_first);
    stored_finding_apply_triage(finding, records);
}

void fleet_records_free(FleetRecords *self)
{
    g_ptr_array_unref(self->findings);
    json_object_put(self->sessions);
    json_object_put(self->hosts);
    g_free(self);
}

FleetRecords *fleet_records_read(const char *urls, const NatsAccess *access, GError **error)
{
    g_autoptr(FleetRecords) self = g_new(FleetRecords, 1);
    *self =
        (FleetRecords){stored_findings_new(), json_object_new_object(), json_object_new_object()};
    g_autoptr(Json) findings = json_object_new_object();
    g_autoptr(Json) triage = json_object_new_object();
    Collected collected = {findings, triage, self->sessions};
    if (!fleet_read_stream(urls, access, RECORDS_STREAM, NULL, take_record, &collected, error) ||
        !fleet_read_stream(urls, access, HOSTS_STREAM, NULL, take_heartbeat, self, error))
        return NULL;

    json_object_object_foreach (findings, key, object) {
        g_autoptr(StoredFinding) finding = stored_finding_new(object);
        if (!finding->kind || finding->confidence == CONFIDENCE_NONE)
            continue;
        apply_triage(finding, field(triage, key));
        g_ptr_array_add(self->findings, g_steal_pointer(&finding));
    }
    return g_steal_pointer(&self);
}
