#include "userspace/fleet/fleet.h"
#include "userspace/fleet/records.h"

/* Takes the finding out of the records. */
static StoredFinding *take_finding(FleetRecords *records, const char *id, GError **error)
{
    guint found = 0;
    guint count = 0;
    for (guint i = 0; i < records->findings->len; i++) {
        const StoredFinding *finding = records->findings->pdata[i];
        if (g_str_has_prefix(finding->id, id)) {
            found = i;
            count++;
        }
    }
    if (count == 1)
        return g_ptr_array_steal_index(records->findings, found);
    fail(error, "%s of the fleet starts with \"%s\"",
         count ? "more than one finding" : "no finding", id);
    return NULL;
}

StoredFinding *fleet_triage(const char *urls, const NatsAccess *access, const Triage *triage,
                            GError **error)
{
    g_autoptr(FleetRecords) records = fleet_records_read(urls, access, error);
    g_autoptr(StoredFinding) finding =
        records ? take_finding(records, triage->finding, error) : NULL;
    g_autoptr(Json) record = finding ? triage_record_new(triage, finding, error) : NULL;
    g_autoptr(Jetstream) stream = record ? jetstream_connect(urls, access, error) : NULL;
    if (!stream)
        return NULL;

    json_put_text(record, "type", TRIAGE_KIND);
    json_put_text(record, "host", finding->host);
    if (jetstream_publish(stream, RECORDS_SUBJECT TRIAGE_KIND, NULL, record, error) !=
        PUBLISH_TAKEN)
        return NULL;

    g_autoptr(Json) all = json_object_new_array();
    EACH (const TriageRecord, earlier, finding->triage)
        json_push(all, triage_record_to_json(earlier));
    json_push(all, json_object_get(record));
    stored_finding_apply_triage(finding, all);
    return g_steal_pointer(&finding);
}
