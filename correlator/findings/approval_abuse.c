/* A session floods a person with requests for approval, in the hope of a careless yes. */
#include "correlator/findings/kinds.h"
#include "correlator/session/session.h"

void approval_abuse_note(Findings *findings, Action *action)
{
    if (action->decision.ground != GROUND_FLOOD)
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
