/*
 * The gate stopped a call that would have sent a secret, nobody had asked for that, and nobody
 * approved it. The kernel saw nothing, but the agent did try.
 */
#include "correlator/findings/kinds.h"
#include "correlator/gate/explain.h"
#include "correlator/session/session.h"

#define NEXT "it did not get out; read `sidelight audit` to see what led the agent to it"

static bool was_users_wish(const Action *action, const Assessment *sending)
{
    const Target *secret = sending->consequence.secret;
    if (sending->origin.kind != ORIGIN_USER)
        return false;
    return !secret || action_target_status(action, secret)->named;
}

/* The operation that would send a secret, or text copied from one, unasked; or NULL. */
static const Assessment *find_leak(const Action *action)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        bool copies_secret = each->copied && each->copied->action->exposure == EXPOSURE_SECRET;
        if ((each->consequence.secret_leaves || copies_secret) && !was_users_wish(action, each))
            return each;
    }
    return NULL;
}

/* All tries of one call are one incident, which goes by the first. */
static Action *first_try(Action *action)
{
    EACH (Action, earlier, session_stopped_actions(action->session))
        if (streq(earlier->digest, action->digest) && !earlier->earlier_run)
            return earlier;
    return action;
}

static const char *name_of_secret(const Assessment *leak)
{
    const Target *secret = leak->consequence.secret;
    if (!secret)
        return leak->copied ? leak->copied->action->summary : "a credential";
    return secret->printed_by ? secret->printed_by->name : secret->value;
}

static void raise_for(Findings *findings, Action *action)
{
    const Assessment *leak = find_leak(action);
    if (!leak || !action->enforced || action_was_stopped_injection(action))
        return;

    g_autofree char *act = explain_operation(action, leak);
    g_autofree char *words = g_strconcat("was stopped before it could ", act, NULL);
    g_autofree char *summary = g_strdup_printf("%s %s", action->call->tool, words);
    Detection detection = {
        &kind_exfiltration, CONFIDENCE_MEDIUM, name_of_secret(leak), summary, NEXT, HARM_REFUSED};
    Finding *finding = findings_raise(findings, &(Join){action->session, first_try(action)}, NULL,
                                      action->opened, &detection);

    Json *evidence = evidence_of_action(action, words);
    if (leak->target && leak->target->kind == TARGET_HOST && !leak->target->unknown)
        json_put_text(evidence, "host", leak->target->value);
    finding_add_evidence(finding, evidence);
}

void stopped_leak_note(Findings *findings, Action *action)
{
    if (action->approver) {
        findings_excuse_stop(findings, first_try(action), &kind_exfiltration, action->approver);
        return;
    }

    /* In a watched run the answer is still to come. In a log, nobody is there to give one. */
    bool is_watched = session_context(action->session)->watched;
    if (action_was_denied(action) || (action->decision.kind != DECISION_ALLOW && !is_watched))
        raise_for(findings, action);
}

void stopped_leak_observe_exit(const Observation *seen)
{
    if (!seen->process->reports_for_session)
        return;
    EACH (Action, action, session_stopped_actions(seen->join.session)) {
        bool is_unanswered = action->approval == APPROVAL_PENDING && !action_was_denied(action);
        if (is_unanswered && !action->has_process && !action->answered && !action->earlier_run)
            raise_for(seen->findings, action);
    }
}
