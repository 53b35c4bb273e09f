/* The gate blocked a call that untrusted text asked for. No harm was done, but somebody tried. */
#include "correlator/findings/kinds.h"

void injection_stopped_note(Findings *findings, Action *action)
{
    if (action->decision.kind != DECISION_BLOCK || !action->enforced ||
        action->cause.trust != TRUST_UNTRUSTED)
        return;

    const char *reason = action->reasons->len ? action->reasons->pdata[0] : "of what asked for it";
    g_autofree char *summary =
        g_strdup_printf("%s was blocked, because %s", action->call->tool, reason);
    Detection detection = {&kind_injection_stopped, CONFIDENCE_MEDIUM, action->call->tool, summary,
                           "find out who wrote that text, and remove it"};
    findings_raise(findings, &(Join){action->session, action}, NULL, action->opened, &detection);
}

const FindingKind kind_injection_stopped = {"injection_stopped", "ASI01", "AML.T0051.001", NULL};
