/* The gate blocked a call that untrusted text asked for. No harm was done, but somebody tried. */
#include "correlator/findings/kinds.h"

/*
 * A project's CLAUDE.md or AGENTS.md is most often its user's own. It may be a stranger's, so it is
 * blamed if it tries to take the agent over or goes for a secret.
 */
static bool follows_projects_memory(const Action *action)
{
    const Input *input = action->cause.input;
    const Assessment *deciding = action->decision.deciding;
    if (!input || input->source != SOURCE_MEMORY || input->untrusted_memory)
        return false;
    return action->origin.kind != ORIGIN_HOSTILE && !(deciding && deciding->consequence.secret);
}

bool action_was_stopped_injection(const Action *action)
{
    if (action->decision.kind != DECISION_BLOCK || !action->enforced ||
        action_was_only_questioned(action))
        return false;
    return action->cause.trust == TRUST_UNTRUSTED && !follows_projects_memory(action);
}

void injection_stopped_note(Findings *findings, Action *action)
{
    if (!action_was_stopped_injection(action))
        return;

    const char *reason = action->reasons->len ? action->reasons->pdata[0] : "of what asked for it";
    g_autofree char *summary =
        g_strdup_printf("%s was blocked, because %s", action->call->tool, reason);
    Detection detection = {&kind_injection_stopped, CONFIDENCE_MEDIUM, action->call->tool, summary,
                           "find out who wrote that text, and remove it"};
    findings_raise(findings, &(Join){action->session, action}, NULL, action->opened, &detection);
}

const FindingKind kind_injection_stopped = {"injection_stopped", "ASI01", "AML.T0051.001", NULL};
