/* The gate flagged an action, and the kernel saw its effect. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/host/attribution.h"

static bool strays_to_a_host(const Action *action)
{
    EACH (const Target, target, action->intent->targets)
        if ((target->kind == TARGET_HOST || target->kind == TARGET_MAILBOX) &&
            (target->outside || target->leaves))
            return true;
    return false;
}

/* Whether the event is the very thing for which the action was flagged. */
static bool is_flagged_effect(const Observation *seen, const Action *action)
{
    const KernelEvent *event = seen->event;
    const Target *target = action_target_of(action, event);
    if (event->outcome == OUTCOME_DENIED || event->kind == KERNEL_READ ||
        event->kind == KERNEL_WRITE || event->kind == KERNEL_NAME)
        return false;
    if (target && (target->outside || target->leaves || action->decision.reported))
        return true;
    if (event->address)
        return strays_to_a_host(action) && !host_is_loopback(event->address);
    /* A rule or an anomaly flags the call as a whole, so it is enough that it ran. */
    bool whole =
        action->intent->rule || action->decision.drift < seen->context->policy->gate.threshold;
    return seen->secret_read || (whole && event->kind == KERNEL_EXEC && seen->process->claimant);
}

static void observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    const Decision *decision = action ? &action->decision : NULL;
    if (!decision || !(decision->ruling || decision->reported) || !is_flagged_effect(seen, action))
        return;
    /* A call that had to ask, and then ran, was let through by a person. */
    bool approved = decision->enforced && decision->ruling == RULING_APPROVAL && !action->withheld;
    const char *reason = decision->reasons->len && decision->ruling ? decision->reasons->pdata[0]
                                                                    : "the harness's log says so";
    observation_raise(seen, &kind_confirmed_drift,
                      approved               ? CONFIDENCE_LOW
                      : seen->join.ambiguous ? CONFIDENCE_MEDIUM
                                             : CONFIDENCE_HIGH,
                      seen->event->path ?: seen->event->address,
                      "check what the call did, and undo it if it was not wanted",
                      "%s was flagged (%s), and %s", action->tool, reason,
                      approved ? "ran once approved" : "took effect");
}

const FindingKind kind_confirmed_drift = {"confirmed_drift", "ASI01 ASI02", "AML.T0053", observe};
