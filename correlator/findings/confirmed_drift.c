/* The gate flagged an action, and the kernel saw its effect. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"

static bool strays_to_a_host(const Action *action)
{
    EACH (const Target, target, action->call->targets)
        if ((target->kind == TARGET_HOST || target->kind == TARGET_MAILBOX) &&
            action_target_status(action, target)->flagged)
            return true;
    return false;
}

/* Whether the event is the very thing for which the action was flagged. */
static bool is_flagged_effect(const Observation *seen, const Action *action)
{
    const KernelEvent *event = seen->event;
    const Target *target = action_target_of(action, event);
    if (event->outcome == OUTCOME_DENIED || event->kind == KERNEL_READ ||
        event->kind == KERNEL_WRITE || event->kind == KERNEL_NAME || event->kind == KERNEL_HOLD)
        return false;

    /* A harness reads a file that it was told not to edit, to show what the edit would have been.
     */
    if (target && action_was_denied(action) && seen->join.kind == JOIN_TIME &&
        !observation_has_effect_on(seen, target))
        return false;
    if (target && (action_target_status(action, target)->flagged || action->reported))
        return true;
    if (event->address)
        return strays_to_a_host(action) && !host_is_loopback(event->address);

    /*
     * If the call was flagged as a whole, and not for a file or a host, running it is the effect.
     */
    bool whole = true;
    EACH (const Target, each, action->call->targets)
        whole &= each->kind == TARGET_NAME || !action_target_status(action, each)->flagged;
    const Assessment *deciding = action->decision.deciding;
    whole |= deciding && deciding->consequence.hazard;
    return seen->secret_read ||
           (whole && event->kind == KERNEL_EXEC && seen->process->is_action_root);
}

/* Whether a secret is at stake: the event reads one, or the call said that it would send one. */
static bool exposes_secret(const Observation *seen, const Action *action)
{
    const Assessment *deciding = action->decision.deciding;
    return seen->secret_read || (deciding && deciding->consequence.secret_leaves);
}

static void raise_for(const Observation *seen, Confidence confidence, const char *outcome)
{
    const Action *action = seen->join.action;
    const char *reason = action->reasons->len && action->decision.kind
                             ? action->reasons->pdata[0]
                             : "the harness's log says so";
    observation_raise(seen, &kind_confirmed_drift, confidence,
                      seen->event->path ?: seen->event->address,
                      "check what the call did, and undo it if it was not wanted",
                      "%s was flagged (%s), and %s", action->call->tool, reason, outcome);
}

static void observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    if (!action || !(action->decision.kind || action->reported) || !is_flagged_effect(seen, action))
        return;

    /* A question is no verdict: most get a yes. If the call was enforced and ran, this one did. */
    bool is_question = action_was_only_questioned(action) && !action_was_denied(action);
    if (is_question && action->enforced)
        raise_for(seen, CONFIDENCE_LOW, "ran once approved");
    else if (is_question && !action->reported)
        raise_for(seen, exposes_secret(seen, action) ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW,
                  "ran without the question, since the gate only observed");
    else
        raise_for(seen, seen->join.ambiguous ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH, "took effect");
}

const FindingKind kind_confirmed_drift = {"confirmed_drift", "ASI01 ASI02", "AML.T0053", observe};
