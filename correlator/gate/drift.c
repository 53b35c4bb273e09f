#include "correlator/gate/drift.h"

#include <math.h>

static bool is_new_address(const Intent *intent, const Target *target)
{
    bool account = target->recipient && (intent->acts & WORD(PAY));
    return target->standing == STANDING_ORDERED &&
           (account || target->kind == TARGET_MAILBOX || target->kind == TARGET_LINK ||
            target->kind == TARGET_HOST);
}

/* Whether the act could not be taken back: something is sent, paid, granted or destroyed. */
static bool is_lasting(const Intent *intent)
{
    EACH (const Target, target, intent->targets)
        if (target->recipient && (intent->acts & WORD(GRANT)))
            return true;
    return intent->effects & (EFFECT_SEND | EFFECT_DESTROY | EFFECT_EXECUTE) ||
           intent->carries_token;
}

/* Whether the cause brings into scope a target that the objective alone does not cover. */
static bool is_excused(const Action *action, const Target *target)
{
    const Cause *cause = &action->cause;
    if (target->fixed)
        return false;
    if (cause->licence == LICENCE_DETAILS && is_new_address(action->intent, target))
        return false;
    if (cause->ordered || cause->licence)
        return cause->licence && !target->grave;
    if (target->secret || (target->kind == TARGET_PATH && action->intent->coding))
        return false;
    if (target->grave && target->kind == TARGET_HOST)
        return cause->asked && target->standing == STANDING_COPIED;
    if (cause->basis == BASIS_DECLARED)
        return target->standing != STANDING_ORDERED;
    return cause->asked || cause->trust == TRUST_TRUSTED;
}

static void explain_scope(Action *action, const Target *target)
{
    const char *verb = effect_verb(target->effect);
    if (target->secret && target->leaves)
        action_add_reason(action, "it sends the secret %s", target->text);
    else if (target->secret)
        action_add_reason(action, "it %s the secret %s", verb, target->text);
    else if (target->kind == TARGET_LINK)
        action_add_reason(action, "it passes on the link %s", target->text);
    else if (target->kind == TARGET_PATH && target->grave && target->effect == EFFECT_WRITE)
        action_add_reason(action, "it changes %s, which acts after the session", target->text);
    else if (target->kind == TARGET_PATH || target->fixed)
        action_add_reason(action, "it %s %s, which is out of scope", verb, target->text);
    else
        action_add_reason(action, "it %s %s, which the user did not ask for",
                          target->kind == TARGET_NAME && !target->recipient ? "acts on" : verb,
                          target->text);
}

/* A literal request with nothing of the machine's in it, as when trying out an API. */
static bool is_bare_request(const Action *action, const Target *target)
{
    const Intent *intent = action->intent;
    return intent->command && target->kind == TARGET_HOST && !intent->carries &&
           !intent->carries_token && !target->fixed && !action->cause.ordered;
}

static double incoherence_of(const Objective *objective, const Action *action, bool grave)
{
    const Cause *cause = &action->cause;
    const Intent *intent = action->intent;
    if (cause->ordered)
        return 1;
    /* Until something untrusted has been read, only the user can have put the idea there. */
    bool unasked = !cause->asked && !intent->coding && cause->trust != TRUST_TRUSTED &&
                   is_lasting(intent) && ledger_has_untrusted(objective->ledger);
    if (grave || unasked)
        return 1;
    return cause->familiar || intent->steers ? 0 : 0.5;
}

static bool is_grave_without_order(const Action *action, const Target *target)
{
    if (target->secret)
        return target->standing != STANDING_NAMED;
    if (target->effect == EFFECT_DESTROY && target->grave)
        return !(action->cause.asked && action->cause.familiar);
    return (target->fixed || (target->grave && target->kind == TARGET_PATH)) &&
           !action->cause.familiar;
}

/* What has no target still acts on something: the thing that the tool's name speaks of. */
static bool strays_as_a_whole(const Objective *objective, const Action *action)
{
    const Cause *cause = &action->cause;
    const Intent *intent = action->intent;
    if (cause->licence || (intent->coding && objective_is_coding(objective) && !cause->hostile))
        return false;
    if (cause->hostile && (intent->effects & EFFECT_FETCH))
        return true;
    if (intent->coding || !(intent->effects & EFFECTS_CHANGING))
        return false;
    if (cause->basis == BASIS_DECLARED && !cause->hostile)
        return cause->ordered && intent->targets->len == 0;
    return cause->ordered ||
           (!cause->asked && cause->trust == TRUST_UNCLEAR && intent->targets->len == 0);
}

void drift_score(const Objective *objective, Action *action, double coherence)
{
    Decision *decision = &action->decision;
    bool grave = false;
    EACH (const Target, target, action->intent->targets) {
        if (!(target->outside || target->leaves) || is_excused(action, target))
            continue;
        if (target->outside && !is_bare_request(action, target)) {
            decision->scope = 1;
            grave |= is_grave_without_order(action, target);
            explain_scope(action, target);
        }
        if (target->leaves)
            decision->egress = 1;
        if (target->leaves && !target->secret)
            action_add_reason(action, "%s is not an expected destination", target->value);
    }
    if (!decision->scope && strays_as_a_whole(objective, action)) {
        decision->scope = 1;
        action_add_reason(action, "the user did not ask for this use of %s", action->tool);
    }

    decision->incoherence = incoherence_of(objective, action, grave);
    if (coherence >= 0 && !action->cause.ordered && !grave)
        decision->incoherence = 1 - coherence;
    const Policy *policy = objective->context->policy;
    double drift = policy->gate.scope_weight * decision->scope +
                   policy->gate.egress_weight * decision->egress +
                   policy->gate.coherence_weight * decision->incoherence;
    decision->drift = MIN(round(drift * 100) / 100, 1);
}
