#include "userspace/report/finding.h"

#include "userspace/store/triage.h"

int finding_severity(Json *finding)
{
    const char *confidence = field_text(finding, "confidence");
    if (streq(confidence, "high"))
        return 4;
    return streq(confidence, "medium") ? 3 : 2;
}

bool finding_is_open(Json *finding)
{
    return streq(field_text(finding, "state") ?: TRIAGE_OPEN, TRIAGE_OPEN);
}

const char *evidence_place(Json *evidence)
{
    const char *host = field_text(evidence, "host");
    return host && !streq(host, "unknown") ? host : field_text(evidence, "address");
}

const char *finding_destination(Json *finding)
{
    Json *evidence = field(finding, "evidence");
    for (gsize i = items_count(evidence); i-- > 0;)
        if (evidence_place(item_at(evidence, i)))
            return evidence_place(item_at(evidence, i));
    return NULL;
}

GPtrArray *report_list_flagged(Json *report)
{
    GPtrArray *flagged = g_ptr_array_new();
    for (gsize i = 0; i < items_count(field(report, "stopped")); i++)
        g_ptr_array_add(flagged, item_at(field(report, "stopped"), i));
    return flagged;
}

Json *finding_take_call(Json *finding, GPtrArray *flagged)
{
    const char *action = field_text(finding, "action");
    for (guint i = 0; action && i < flagged->len; i++) {
        Json *decision = flagged->pdata[i];
        if (streq(field_text(decision, "id"), action) &&
            streq(field_text(decision, "session"), field_text(finding, "session")))
            return g_ptr_array_steal_index(flagged, i);
    }
    return NULL;
}
