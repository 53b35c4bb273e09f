/* Findings as OCSF Detection Findings, one a line. */
#include <errno.h>
#include <fcntl.h>

#include "correlator/events/log_event.h"
#include "userspace/export/export.h"
#include "userspace/hook/dial.h"
#include "userspace/report/terminal.h"

#define OCSF_VERSION "1.3.0"
#define DETECTION_FINDING 2004

enum { ACTIVITY_CREATE = 1, ACTIVITY_UPDATE, ACTIVITY_CLOSE };
enum { STATUS_NEW = 1, STATUS_SUPPRESSED = 3, STATUS_RESOLVED };

static int activity_of(Json *finding)
{
    if (field(finding, "merged_into"))
        return ACTIVITY_CLOSE;
    return field_flag(finding, "new") ? ACTIVITY_CREATE : ACTIVITY_UPDATE;
}

static int status_of(Json *finding)
{
    if (field(finding, "merged_into"))
        return STATUS_RESOLVED;
    return field(finding, "rule") ? STATUS_SUPPRESSED : STATUS_NEW;
}

static Json *describe(Json *finding)
{
    int activity = activity_of(finding);
    Json *record = json_tokener_parse(
        "{'category_uid':2,'category_name':'Findings','class_name':'Detection "
        "Finding','metadata':{'version':'" OCSF_VERSION
        "','product':{'name':'Sidelight','vendor_name':'Sidelight','version':'" SIDELIGHT_VERSION
        "'}},"
        "'device':{'type_id':0},'finding_info':{},'unmapped':{}}");
    json_put_int(record, "class_uid", DETECTION_FINDING);
    json_put_int(record, "activity_id", activity);
    json_put_int(record, "type_uid", DETECTION_FINDING * 100 + activity);
    json_put_int(record, "severity_id", export_severity(finding));
    json_put_int(record, "confidence_id", export_severity(finding) - 1);
    json_put_int(record, "status_id", status_of(finding));
    json_put_int(record, "time", field_time(finding, "ts") / 1000);
    json_put_text(record, "message",
                  field_text(finding, "summary") ?: field_text(finding, "title"));
    json_put_copy(field(record, "device"), "hostname", finding, "host");
    Json *about = field(record, "finding_info");
    json_put_copy(about, "uid", finding, "id");
    json_put_copy(about, "title", finding, "title");
    if (field(finding, "kind"))
        json_push(json_put(about, "types", json_object_new_array()),
                  json_object_get(field(finding, "kind")));
    json_put(field(record, "unmapped"), "sidelight", json_object_get(finding));
    return record;
}

/* The file is opened for each batch, so that it can be rotated. */
static bool send_findings(Export *self, Json *items, GError **error)
{
    g_autoptr(Json) findings = export_findings(self, items);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (gsize i = 0; i < items_count(findings); i++) {
        g_autoptr(Json) record = describe(item_at(findings, i));
        g_autofree char *line = json_visible(record);
        g_string_append_printf(lines, "%s\n", line);
    }
    int fd = streq(self->destination, "-")
                 ? dup(STDOUT_FILENO)
                 : open(self->destination, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool written = fd >= 0 && put_all(fd, lines->str, lines->len, false) &&
                   (!lines->len || fsync(fd) == 0 || errno == EINVAL);
    self->hopeless =
        !written && !fail(error, "can't write %s: %s", self->destination, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return written;
}

const Format format_ocsf = {"ocsf", "finding end", send_findings};
