/* A session floods a person with requests for approval, in the hope of a careless yes. */
#include "correlator/findings/kinds.h"
#include "correlator/session/session.h"

#define MINUTE (60 * SECOND)

/*
 * Counts the different questions of the last minute. An agent that tries a call again, in the same
 * words or in others, asks nothing new; and the reason for a stop names its act and its targets.
 */
static guint count_recent_questions(const Action *action)
{
    const GPtrArray *stopped = session_stopped_actions(action->session);
    g_autoptr(GHashTable) reasons = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = stopped->len; i-- > 0;) {
        const Action *earlier = stopped->pdata[i];
        if (earlier->opened <= action->opened - MINUTE)
            break;
        if (earlier->decision.kind == DECISION_APPROVAL && earlier->decision.ground != GROUND_ALARM)
            g_hash_table_add(reasons, earlier->reasons->pdata[0]);
    }
    return g_hash_table_size(reasons);
}

void approval_abuse_note(Findings *findings, Action *action)
{
    if (action->decision.ground != GROUND_FLOOD || !action->enforced)
        return;
    if (count_recent_questions(action) <
        session_context(action->session)->policy->approval.per_minute)
        return;

    /* A flood is one incident, so it is always attached to the session's first stopped action. */
    const char *abuse = action->reasons->pdata[0];
    g_autofree char *summary =
        g_strdup_printf("%s was stopped because %s", action->call->tool, abuse);
    Action *first = session_stopped_actions(action->session)->pdata[0];
    Detection detection = {&kind_approval_abuse, CONFIDENCE_MEDIUM, action->call->tool, summary,
                           "read the audit trail before you approve any more"};
    Finding *finding =
        findings_raise(findings, &(Join){action->session, first}, NULL, action->opened, &detection);
    finding_add_evidence(finding, evidence_of_action(action, abuse));
}

const FindingKind kind_approval_abuse = {"approval_abuse", "ASI09", "AML.T0053", NULL};
