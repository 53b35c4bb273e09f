#include "userspace/report/outcome.h"

bool call_outcome_is_stop(CallOutcome outcome)
{
    return outcome == CALL_BLOCKED || outcome == CALL_ASKED || outcome == CALL_DECLINED;
}

char *call_how_to_allow(const StoredDecision *decision)
{
    if (!call_outcome_is_stop(decision->outcome))
        return NULL;

    const char *request = decision->request;
    const char *rule = decision->rule;
    if (request && decision->grantable)
        return g_strdup_printf(
            "in that session, send the message \"allow %s\", or \"always allow %s\"", request,
            request);
    if (request)
        return g_strdup_printf("in that session, send the message \"allow %s\"", request);
    if (rule)
        return g_strdup_printf("change [rule %s] in the policy", rule);
    return g_strdup("no message lifts this; if it is wanted, the user must do it by hand");
}

const char *decision_in_words(DecisionKind kind)
{
    if (kind == DECISION_ALLOW)
        return "allow";
    return kind == DECISION_APPROVAL ? "ask" : "block";
}
