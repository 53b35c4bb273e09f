#include "userspace/store/records/finding.h"

#include "correlator/base/members.h"

static const Member triage_members[] = {
    MEMBER(TriageRecord, finding, MEMBER_TEXT),
    {"ts", MEMBER_TIME, offsetof(TriageRecord, time)},
    MEMBER(TriageRecord, state, MEMBER_TEXT),
    MEMBER(TriageRecord, by, MEMBER_TEXT),
    MEMBER(TriageRecord, note, MEMBER_TEXT),
    MEMBER(TriageRecord, was, MEMBER_TEXT),
    {0},
};

static const Member evidence_members[] = {
    {"ts", MEMBER_TIME, offsetof(StoredEvidence, time)},
    MEMBER(StoredEvidence, kind, MEMBER_TEXT),
    MEMBER(StoredEvidence, program, MEMBER_TEXT),
    MEMBER(StoredEvidence, action, MEMBER_TEXT),
    MEMBER(StoredEvidence, text, MEMBER_TEXT),
    MEMBER(StoredEvidence, path, MEMBER_TEXT),
    MEMBER(StoredEvidence, address, MEMBER_TEXT),
    MEMBER(StoredEvidence, host, MEMBER_TEXT),
    MEMBER(StoredEvidence, pid, MEMBER_INT64),
    MEMBER(StoredEvidence, port, MEMBER_INT64),
    MEMBER(StoredEvidence, bytes, MEMBER_INT64),
    MEMBER(StoredEvidence, count, MEMBER_INT64),
    MEMBER(StoredEvidence, ambiguous, MEMBER_FLAG),
    {0},
};

static const Member cause_members[] = {
    MEMBER(StoredCause, id, MEMBER_TEXT),
    MEMBER(StoredCause, source, MEMBER_TEXT),
    MEMBER(StoredCause, trust, MEMBER_TEXT),
    MEMBER(StoredCause, action, MEMBER_TEXT),
    MEMBER(StoredCause, origin, MEMBER_TEXT),
    MEMBER(StoredCause, excerpt, MEMBER_TEXT),
    {0},
};

static const Member planted_members[] = {
    {"session", MEMBER_TEXT, offsetof(StoredCause, planted.session)},
    {"action", MEMBER_TEXT, offsetof(StoredCause, planted.action)},
    {"origin", MEMBER_TEXT, offsetof(StoredCause, planted.origin)},
    {0},
};

static const Member finding_members[] = {
    {"ts", MEMBER_TIME, offsetof(StoredFinding, time)},
    MEMBER(StoredFinding, id, MEMBER_TEXT),
    MEMBER(StoredFinding, merged_into, MEMBER_TEXT),
    MEMBER(StoredFinding, kind, MEMBER_TEXT),
    MEMBER(StoredFinding, state, MEMBER_TEXT),
    MEMBER(StoredFinding, session, MEMBER_TEXT),
    MEMBER(StoredFinding, action, MEMBER_TEXT),
    MEMBER(StoredFinding, summary, MEMBER_TEXT),
    MEMBER(StoredFinding, subject, MEMBER_TEXT),
    MEMBER(StoredFinding, program, MEMBER_TEXT),
    MEMBER(StoredFinding, container, MEMBER_TEXT),
    MEMBER(StoredFinding, pod, MEMBER_TEXT),
    MEMBER(StoredFinding, next, MEMBER_TEXT),
    MEMBER(StoredFinding, rule, MEMBER_TEXT),
    MEMBER(StoredFinding, reason, MEMBER_TEXT),
    MEMBER(StoredFinding, title, MEMBER_TEXT),
    MEMBER(StoredFinding, host, MEMBER_TEXT),
    MEMBER(StoredFinding, agent, MEMBER_TEXT),
    MEMBER(StoredFinding, count, MEMBER_INT64),
    MEMBER(StoredFinding, seq, MEMBER_INT64),
    MEMBER(StoredFinding, run, MEMBER_INT64),
    MEMBER(StoredFinding, prevented, MEMBER_FLAG),
    MEMBER(StoredFinding, recoverable, MEMBER_FLAG),
    {"new", MEMBER_FLAG, offsetof(StoredFinding, is_new)},
    {"cut", MEMBER_FLAG, offsetof(StoredFinding, is_cut)},
    MEMBER(StoredFinding, also, MEMBER_JSON),
    {"cause", MEMBER_JSON, offsetof(StoredFinding, cause.json)},
    {0},
};

TriageRecord triage_record_read(Json *object)
{
    TriageRecord self;
    members_read(triage_members, object, &self);
    return self;
}

Json *triage_record_to_json(const TriageRecord *self)
{
    Json *object = json_object_new_object();
    members_write(triage_members, self, object);
    return object;
}

static void read_evidence(StoredFinding *self)
{
    Json *pieces = field(self->json, "evidence");
    for (gsize i = 0; i < items_count(pieces); i++) {
        StoredEvidence piece = {item_at(pieces, i)};
        members_read(evidence_members, piece.json, &piece);
        piece.has_pid = field(piece.json, "pid") != NULL;
        g_ptr_array_add(self->evidence, g_memdup2(&piece, sizeof piece));
    }
}

static void read_triage(StoredFinding *self, Json *records)
{
    g_ptr_array_set_size(self->triage, 0);
    for (gsize i = 0; i < items_count(records); i++) {
        TriageRecord record = triage_record_read(item_at(records, i));
        g_ptr_array_add(self->triage, g_memdup2(&record, sizeof record));
    }
}

StoredFinding *stored_finding_new(Json *object)
{
    StoredFinding *self = g_new(StoredFinding, 1);
    Json *said = field(object, "said");
    *self = (StoredFinding){
        .json = json_object_get(object),
        .confidence = confidence_named(field_text(object, "confidence")),
        .said = said ? stored_decision_new(said) : NULL,
        .evidence = g_ptr_array_new_with_free_func(g_free),
        .triage = g_ptr_array_new_with_free_func(g_free),
    };
    members_read(finding_members, object, self);
    members_read(cause_members, self->cause.json, &self->cause);
    members_read(planted_members, field(self->cause.json, "planted"), &self->cause);
    read_evidence(self);
    read_triage(self, field(object, "triage"));
    return self;
}

void stored_finding_free(StoredFinding *self)
{
    g_clear_pointer(&self->said, stored_decision_free);
    g_ptr_array_unref(self->evidence);
    g_ptr_array_unref(self->triage);
    json_object_put(self->json);
    g_free(self);
}

GPtrArray *stored_findings_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)stored_finding_free);
}

Json *stored_findings_to_json(const GPtrArray *findings)
{
    Json *array = json_object_new_array();
    EACH (const StoredFinding, finding, findings)
        json_push(array, json_object_get(finding->json));
    return array;
}

bool stored_finding_is_open(const StoredFinding *self)
{
    return !self->state || streq(self->state, TRIAGE_OPEN);
}

const char *stored_finding_message(const StoredFinding *self)
{
    return self->summary ?: self->title;
}

const char *stored_evidence_place(const StoredEvidence *self)
{
    return self->host && !streq(self->host, "unknown") ? self->host : self->address;
}

const char *stored_finding_destination(const StoredFinding *self)
{
    const char *last = NULL;
    EACH (const StoredEvidence, piece, self->evidence)
        last = stored_evidence_place(piece) ?: last;
    return last;
}

char *stored_finding_gravity(const StoredFinding *self)
{
    return g_strdup_printf("%s %s%s", confidence_names[self->confidence], self->kind,
                           self->prevented ? ", prevented" : "");
}

void stored_finding_apply_triage(StoredFinding *self, Json *records)
{
    g_autofree char *gravity = stored_finding_gravity(self);
    g_autoptr(Json) own = json_object_new_array();
    const char *state = TRIAGE_OPEN;
    for (gsize i = 0; i < items_count(records); i++) {
        TriageRecord record = triage_record_read(item_at(records, i));
        if (!streq(record.finding, self->id))
            continue;
        json_push(own, triage_record_to_json(&record));
        state = streq(record.was, gravity) ? record.state : TRIAGE_OPEN;
    }

    self->state = json_object_get_string(
        json_put(self->json, "state", json_object_new_string(state ?: TRIAGE_OPEN)));
    json_object_object_del(self->json, "triage");
    if (items_count(own) > 0)
        json_put(self->json, "triage", json_object_get(own));
    read_triage(self, own);
}
