#include "userspace/store/records/decision.h"

#include "correlator/base/members.h"
#include "correlator/base/timestamp.h"

const char *const call_outcome_names[] = {"allowed",  "blocked",     "asked",     "declined",
                                          "approved", "would block", "would ask", NULL};

static const Member answer_members[] = {
    MEMBER(StoredAnswer, action, MEMBER_TEXT),
    MEMBER(StoredAnswer, by, MEMBER_TEXT),
    MEMBER(StoredAnswer, why, MEMBER_TEXT),
    MEMBER(StoredAnswer, granted, MEMBER_FLAG),
    {0},
};

static const Member objective_members[] = {
    MEMBER(StoredObjective, task, MEMBER_TEXT),
    MEMBER(StoredObjective, subtask, MEMBER_TEXT),
    MEMBER(StoredObjective, role, MEMBER_TEXT),
    MEMBER(StoredObjective, egress, MEMBER_TEXT),
    MEMBER(StoredObjective, resources, MEMBER_JSON),
    MEMBER(StoredObjective, named, MEMBER_JSON),
    MEMBER(StoredObjective, internal_domains, MEMBER_JSON),
    {0},
};

static const Member decision_members[] = {
    {"decision", MEMBER_CHOICE, offsetof(StoredDecision, kind), decision_names},
    {"rules_alone", MEMBER_CHOICE, offsetof(StoredDecision, rules_alone), decision_names},
    {"ts", MEMBER_TIME, offsetof(StoredDecision, time)},
    MEMBER(StoredDecision, session, MEMBER_TEXT),
    MEMBER(StoredDecision, id, MEMBER_TEXT),
    MEMBER(StoredDecision, event, MEMBER_TEXT),
    MEMBER(StoredDecision, tool, MEMBER_TEXT),
    MEMBER(StoredDecision, summary, MEMBER_TEXT),
    MEMBER(StoredDecision, cause, MEMBER_TEXT),
    MEMBER(StoredDecision, source, MEMBER_TEXT),
    MEMBER(StoredDecision, trust, MEMBER_TEXT),
    MEMBER(StoredDecision, basis, MEMBER_TEXT),
    MEMBER(StoredDecision, excerpt, MEMBER_TEXT),
    MEMBER(StoredDecision, rule, MEMBER_TEXT),
    MEMBER(StoredDecision, request, MEMBER_TEXT),
    MEMBER(StoredDecision, approved_by, MEMBER_TEXT),
    MEMBER(StoredDecision, grantable, MEMBER_FLAG),
    {"baseline", MEMBER_FLAG, offsetof(StoredDecision, has_baseline)},
    MEMBER(StoredDecision, drift, MEMBER_NUMBER),
    MEMBER(StoredDecision, anomaly, MEMBER_NUMBER),
    MEMBER(StoredDecision, window_anomaly, MEMBER_NUMBER),
    MEMBER(StoredDecision, reasons, MEMBER_JSON),
    MEMBER(StoredDecision, signals, MEMBER_JSON),
    MEMBER(StoredDecision, answers, MEMBER_JSON),
    MEMBER(StoredDecision, stop, MEMBER_JSON),
    MEMBER(StoredDecision, objective, MEMBER_JSON),
    {0},
};

static const Member component_members[] = {
    MEMBER(StoredDecision, scope, MEMBER_NUMBER),
    MEMBER(StoredDecision, egress, MEMBER_NUMBER),
    MEMBER(StoredDecision, incoherence, MEMBER_NUMBER),
    {0},
};

static const Member touch_members[] = {
    {"command", MEMBER_TEXT, offsetof(StoredDecision, touches.command)},
    {"skill", MEMBER_TEXT, offsetof(StoredDecision, touches.skill)},
    {"paths", MEMBER_JSON, offsetof(StoredDecision, touches.paths)},
    {"hosts", MEMBER_JSON, offsetof(StoredDecision, touches.hosts)},
    {0},
};

StoredAnswer stored_answer_read(Json *object)
{
    StoredAnswer self;
    members_read(answer_members, object, &self);
    return self;
}

StoredObjective stored_objective_read(Json *object)
{
    StoredObjective self;
    members_read(objective_members, object, &self);
    return self;
}

CallOutcome call_outcome_after(CallOutcome before, Json *answer)
{
    if (before != CALL_BLOCKED && before != CALL_ASKED && before != CALL_DECLINED)
        return before;

    StoredAnswer stored = stored_answer_read(answer);
    if (stored.granted)
        return CALL_APPROVED;
    return stored.by ? CALL_DECLINED : before;
}

static CallOutcome find_outcome(const StoredDecision *self)
{
    bool asks = self->kind == DECISION_APPROVAL;
    if (self->kind == DECISION_ALLOW)
        return CALL_ALLOWED;
    if (!self->enforced)
        return asks ? CALL_WOULD_ASK : CALL_WOULD_BLOCK;

    CallOutcome outcome = asks ? CALL_ASKED : CALL_BLOCKED;
    for (gsize i = 0; i < items_count(self->answers); i++)
        outcome = call_outcome_after(outcome, item_at(self->answers, i));
    return outcome;
}

StoredDecision *stored_decision_new(Json *object)
{
    StoredDecision *self = g_new0(StoredDecision, 1);
    Json *touches = field(object, "touches");
    Json *enforced = field(object, "enforced");
    self->json = json_object_get(object);
    members_read(decision_members, object, self);
    members_read(component_members, field(object, "components"), self);
    members_read(touch_members, touches, self);
    self->touches.are_known = touches != NULL;
    self->has_model_opinion = field(object, "model") != NULL;
    self->enforced = !enforced || json_object_get_boolean(enforced);
    self->outcome = find_outcome(self);
    return self;
}

void stored_decision_free(StoredDecision *self)
{
    json_object_put(self->json);
    g_free(self);
}

void stored_decision_add_answer(StoredDecision *self, Json *answer, Micros time)
{
    self->answers = json_ensure_array(self->json, "answers");
    json_put_time(answer, "ts", time);
    json_push(self->answers, json_object_get(answer));
    self->outcome = find_outcome(self);
}

Json *stored_decision_to_json(const StoredDecision *self)
{
    json_put_text(self->json, "outcome", call_outcome_names[self->outcome]);
    return self->json;
}
