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

static void observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    const Decision *decision = action ? &action->decision : NULL;
    if (!decision || !(decision->kind || action->reported) || !is_flagged_effect(seen, action))
        return;
    /* If a call needed approval and then ran, a person has approved it. */
    bool approved = action->enforced && decision->kind == DECISION_APPROVAL && !action->withheld;
    const char *reason = action->reasons->len && decision->kind ? action->reasons->pdata[0]
                                                                : "the harness's log says so";
    Confidence confidence = seen->join.ambiguous ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
    if (approved)
        confidence = CONFIDENCE_LOW;
    observation_raise(
        seen, &kind_confirmed_drift, confidence, seen->event->path ?: seen->event->address,
        "check what the call did, and undo it if it was not wanted", "%s was flagged (%s), and %s",
        action->call->tool, reason, approved ? "ran once approved" : "took effect");
}

const FindingKind kind_confirmed_drift = {"confirmed_drift", "ASI01 ASI02", "AML.T0053", observe};
