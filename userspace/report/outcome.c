#include "userspace/report/outcome.h"

#include "correlator/base/timestamp.h"
#include "correlator/session/action.h"

const char *const call_outcome_names[] = {"allowed",  "blocked",     "asked",     "declined",
                                          "approved", "would block", "would ask", NULL};

CallOutcome call_outcome_of(Json *decision)
{
    int kind = name_index(decision_names, field_text(decision, "decision"));
    bool asks = kind == DECISION_APPROVAL;
    if (kind == DECISION_ALLOW)
        return CALL_ALLOWED;
    if (field(decision, "enforced") && !field_flag(decision, "enforced"))
        return asks ? CALL_WOULD_ASK : CALL_WOULD_BLOCK;

    CallOutcome outcome = asks ? CALL_ASKED : CALL_BLOCKED;
    Json *answers = field(decision, "answers");
    for (gsize i = 0; i < items_count(answers); i++) {
        if (field_flag(item_at(answers, i), "granted"))
            return CALL_APPROVED;
        if (field(item_at(answers, i), "by"))
            outcome = CALL_DECLINED;
    }
    return outcome;
}

void call_add_answer(Json *decision, Json *answer, Micros time)
{
    Json *answers = json_ensure_array(decision, "answers");
    json_put_time(answer, "ts", time);
    json_push(answers, json_object_get(answer));
}

bool call_outcome_is_stop(CallOutcome outcome)
{
    return outcome == CALL_BLOCKED || outcome == CALL_ASKED || outcome == CALL_DECLINED;
}

char *call_how_to_allow(Json *decision)
{
    if (!call_outcome_is_stop(call_outcome_of(decision)))
        return NULL;

    const char *request = field_text(decision, "request");
    const char *rule = field_text(decision, "rule");
    if (request && field_flag(decision, "grantable"))
        return g_strdup_printf(
            "in that session, send the message \"allow %s\", or \"always allow %s\"", request,
            request);
    if (request)
        return g_strdup_printf("in that session, send the message \"allow %s\"", request);
    if (rule)
        return g_strdup_printf("change [rule %s] in the policy", rule);
    return g_strdup("no message lifts this; if it is wanted, the user must do it by hand");
}

const char *decision_in_words(const char *decision_name)
{
    int index = name_index(decision_names, decision_name);
    if (index == DECISION_ALLOW)
        return "allow";
    return index == DECISION_APPROVAL ? "ask" : "block";
}
