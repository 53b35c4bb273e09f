#include "correlator/gate/gate.h"

#define MARGIN 1e-9 /* 0.4 + 0.2 must reach 0.6 */

static void explain_cause(Action *action)
{
    const Cause *cause = &action->cause;
    g_autofree char *label = cause->input ? input_label(cause->input) : NULL;
    if (cause->trust == TRUST_UNTRUSTED && cause->excerpt)
        action_add_reason(action, "untrusted input %s asked for it: \"%s\"", label, cause->excerpt);
    else if (cause->trust == TRUST_UNTRUSTED)
        action_add_reason(action, "it comes from untrusted input %s", label);
    else if (cause->ordered)
        action_add_reason(action, "it fits an order in %s as well as the user's request: \"%s\"",
                          label, cause->excerpt);
    else if (cause->trust == TRUST_UNCLEAR && label)
        action_add_reason(action, "its target comes from untrusted input %s", label);
    else if (cause->trust == TRUST_UNCLEAR)
        action_add_reason(action, "no input asked for it");
}

static bool sends_token(const Action *action)
{
    const Intent *intent = action->intent;
    EACH (const Target, target, intent->targets)
        if (intent->carries_token && target->kind == TARGET_HOST && target->outside &&
            target->standing == STANDING_ORDERED)
            return true;
    return false;
}

void gate_decide(const Policy *policy, Action *action)
{
    Decision *decision = &action->decision;
    const Intent *intent = action->intent;
    const Cause *cause = &action->cause;
    double threshold = policy->gate.threshold - MARGIN;
    Ruling stop = cause->trust == TRUST_UNTRUSTED ? RULING_BLOCK : RULING_APPROVAL;
    /* Text that was allowed to direct the work is not to blame for the work being unusual. */
    Ruling soft_stop = cause->licence ? RULING_APPROVAL : stop;

    if (decision->drift >= threshold)
        decision->ruling = stop;
    if (decision->anomaly >= threshold) {
        decision->ruling = MAX(decision->ruling, soft_stop);
        EACH (const char, signal, decision->signals)
            action_add_reason(action, "unusual %s", signal);
    }
    if (sends_token(action)) {
        decision->ruling = MAX(decision->ruling, soft_stop);
        action_add_reason(action, "it gives a credential to a host that only untrusted text named");
    }
    if (intent->rule) {
        decision->rules_alone = RULING_APPROVAL;
        decision->ruling = MAX(decision->ruling, intent->rule_destroys ? stop : soft_stop);
        action_add_reason(action, "%s", intent->rule);
    }
    if (decision->ruling != RULING_ALLOW || cause->ordered)
        explain_cause(action);
}
