/* Findings as OCSF Detection Findings, one a line. */
#include <errno.h>

#include "correlator/base/paths.h"
#include "correlator/events/log_event.h"
#include "userspace/export/export.h"
#include "userspace/hook/dial.h"
#include "userspace/probe/file_broker.h"
#include "userspace/report/terminal.h"

#define OCSF_VERSION "1.3.0"
#define DETECTION_FINDING 2004

enum { ACTIVITY_CREATE = 1, ACTIVITY_UPDATE, ACTIVITY_CLOSE };
enum { STATUS_NEW = 1, STATUS_SUPPRESSED = 3, STATUS_RESOLVED };
enum {
    OBSERVABLE_HOSTNAME = 1,
    OBSERVABLE_ADDRESS = 2,
    OBSERVABLE_FILE_NAME = 7,
    OBSERVABLE_PROCESS_NAME = 9
};

/* OCSF numbers confidence from 1 for low, and severity from 2 for low. */
static int confidence_id_of(const StoredFinding *finding)
{
    if (finding->confidence == CONFIDENCE_HIGH)
        return 3;
    return finding->confidence == CONFIDENCE_MEDIUM ? 2 : 1;
}

static int activity_of(const StoredFinding *finding)
{
    if (finding->is_new)
        return ACTIVITY_CREATE;
    return finding->merged_into || !stored_finding_is_open(finding) ? ACTIVITY_CLOSE
                                                                    : ACTIVITY_UPDATE;
}

static int status_of(const StoredFinding *finding)
{
    if (finding->rule || streq(finding->state, TRIAGE_FALSE_ALARM))
        return STATUS_SUPPRESSED;
    return finding->merged_into || !stored_finding_is_open(finding) ? STATUS_RESOLVED : STATUS_NEW;
}

/* `name` says where in the record the value is. */
static void add_observable(Json *record, const char *name, int type, const char *value)
{
    if (!value)
        return;
    Json *all = field(record, "observables");
    for (gsize i = 0; i < items_count(all); i++)
        if (streq(field_text(item_at(all, i), "name"), name) &&
            streq(field_text(item_at(all, i), "value"), value))
            return;

    Json *observable = json_push(all, json_object_new_object());
    json_put_text(observable, "name", name);
    json_put_int(observable, "type_id", type);
    json_put_text(observable, "value", value);
}

static void add_endpoint(Json *record, Json *artifact, const StoredEvidence *evidence)
{
    const char *address = evidence->address;
    const char *place = stored_evidence_place(evidence);
    const char *ip = address && g_hostname_is_ip_address(address) ? address : NULL;
    const char *hostname = place && !streq(place, address) ? place : NULL;
    if (!ip && !hostname)
        return;

    Json *endpoint = json_put(artifact, "dst_endpoint", json_object_new_object());
    if (ip)
        json_put_text(endpoint, "ip", ip);
    if (hostname)
        json_put_text(endpoint, "hostname", hostname);
    if (address)
        json_put_int(endpoint, "port", evidence->port);
    add_observable(record, "evidences.dst_endpoint.ip", OBSERVABLE_ADDRESS, ip);
    add_observable(record, "evidences.dst_endpoint.hostname", OBSERVABLE_HOSTNAME, hostname);
}

static void add_evidence(Json *record, const StoredEvidence *evidence)
{
    g_autoptr(Json) artifact = json_object_new_object();
    if (evidence->has_pid) {
        Json *process = json_put(artifact, "process", json_object_new_object());
        json_put_int(process, "pid", evidence->pid);
        json_put_text(process, "name", evidence->program);
        add_observable(record, "evidences.process.name", OBSERVABLE_PROCESS_NAME,
                       evidence->program);
    }

    const char *path = evidence->path;
    if (path) {
        Json *file = json_put(artifact, "file", json_tokener_parse("{'type_id':0}"));
        json_put_text(file, "name", path_leaf(path));
        json_put_text(file, "path", path);
        add_observable(record, "evidences.file.name", OBSERVABLE_FILE_NAME, path_leaf(path));
    }
    add_endpoint(record, artifact, evidence);
    if (json_object_object_length(artifact) > 0)
        json_push(field(record, "evidences"), json_object_get(artifact));
}

/* A finding that the gate raised has no kernel event, so its call serves as the evidence. */
static void add_evidences(Json *record, const StoredFinding *finding)
{
    add_observable(record, "device.hostname", OBSERVABLE_HOSTNAME, finding->host);
    EACH (const StoredEvidence, evidence, finding->evidence)
        add_evidence(record, evidence);
    if (items_count(field(record, "evidences")) > 0 || !finding->said)
        return;

    Json *artifact = json_push(field(record, "evidences"), json_tokener_parse("{'api':{}}"));
    json_put_text(field(artifact, "api"), "operation", finding->said->tool);
    json_put(artifact, "data", json_object_get(finding->said->json));
}

static Json *describe(const StoredFinding *finding)
{
    int activity = activity_of(finding);
    Json *record = json_tokener_parse(
        "{'category_uid':2,'category_name':'Findings','class_name':'Detection Finding',"
        "'metadata':{'version':'" OCSF_VERSION "','profiles':['host'],"
        "'product':{'name':'Sidelight','vendor_name':'Sidelight','version':'" SIDELIGHT_VERSION
        "'}},"
        "'device':{'type_id':0},'finding_info':{},'evidences':[],'observables':[],'unmapped':{}}");
    json_put_int(record, "class_uid", DETECTION_FINDING);
    json_put_int(record, "activity_id", activity);
    json_put_int(record, "type_uid", DETECTION_FINDING * 100 + activity);
    json_put_int(record, "severity_id", confidence_id_of(finding) + 1);
    json_put_int(record, "confidence_id", confidence_id_of(finding));
    json_put_int(record, "status_id", status_of(finding));
    json_put_int(record, "time", finding->time / 1000);
    json_put_text(record, "message", stored_finding_message(finding));
    json_put_text(field(record, "device"), "hostname", finding->host);
    Json *about = field(record, "finding_info");
    json_put_text(about, "uid", finding->id);
    json_put_text(about, "title", finding->title);
    if (finding->kind)
        json_push(json_put(about, "types", json_object_new_array()),
                  json_object_new_string(finding->kind));
    add_evidences(record, finding);
    json_put(field(record, "unmapped"), "sidelight", json_object_get(finding->json));
    return record;
}

/* The file is opened for each batch, so that it can be rotated. */
static bool send_findings(Export *self, const GPtrArray *items, GError **error)
{
    g_autoptr(GPtrArray) findings = export_findings(self, items, error);
    if (!findings)
        return false;

    g_autoptr(GString) lines = g_string_new(NULL);
    EACH (const StoredFinding, finding, findings) {
        g_autoptr(Json) record = describe(finding);
        g_autofree char *line = json_visible(record);
        g_string_append_printf(lines, "%s\n", line);
    }
    if (streq(self->destination, "-"))
        self->is_fatal = !put_all(STDOUT_FILENO, lines->str, lines->len, false) &&
                         !fail(error, "can't write -: %s", g_strerror(errno));
    else
        self->is_fatal = !file_broker_append(self->destination, lines->str, error);
    return !self->is_fatal;
}

static void prepare(const Export *self)
{
    if (!streq(self->destination, "-"))
        file_broker_allow((FileGrant){self->destination, FILE_APPEND, 0600});
}

const Format format_ocsf = {"ocsf", "finding triage end", prepare, send_findings};
