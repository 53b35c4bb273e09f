/* Wearing a person down with requests, or trying an approval that is stale or spent. */
#include "correlator/findings/kinds.h"
#include "correlator/gate/session.h"

void approval_abuse_note(Findings *findings, Action *action, const char *abuse)
{
    g_autofree char *summary = g_strdup_printf("%s was stopped because %s", action->tool, abuse);
    /* A flood is one incident, which goes by the session's oldest request. */
    GPtrArray *requests = action->session->requests;
    Action *first =
        action->decision.ruling == RULING_BLOCK && requests->len ? requests->pdata[0] : action;
    Detection detection = {&kind_approval_abuse, CONFIDENCE_MEDIUM, action->tool, summary,
                           "read the audit trail before you approve any more"};
    Finding *finding =
        findings_raise(findings, &(Join){action->session, first}, NULL, action->opened, &detection);
    finding_add_evidence(finding, evidence_of_action(action, abuse));
}

const FindingKind kind_approval_abuse = {"approval_abuse", "ASI09", "AML.T0053", NULL};
