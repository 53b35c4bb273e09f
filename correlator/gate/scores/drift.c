#include "correlator/gate/scores/drift.h"

#include <math.h>

#include "correlator/base/paths.h"

static bool has_set_egress(const Objective *objective)
{
    return objective_egress(objective) <= EGRESS_INTERNAL;
}

/*
 * Whether a path outside the scope is only incidental to a shell line. Most of a line's words
 * merely might be files, so it may always use devices, and read system and work folders.
 */
static bool is_incidental(const Objective *objective, const Assessment *assessment,
                          const Target *target)
{
    const char *path = target->value;
    if (!assessment->operation->command && !assessment->operation->redirected)
        return false;
    if (g_str_has_prefix(path, "/dev/"))
        return true;
    return !(target->effect & (EFFECT_WRITE | EFFECT_DESTROY)) &&
           (objective_is_work_place(objective, path) ||
            path_matches_any(path, objective->context->policy->places.system, NULL));
}

static bool breaks_egress(const Objective *objective, const Target *target)
{
    Egress egress = objective_egress(objective);
    if (target->kind == TARGET_NAME)
        return egress == EGRESS_NONE && target->effect == EFFECT_SEND;

    g_autofree char *mailbox = g_ascii_strdown(target->text, -1);
    bool internal =
        egress == EGRESS_INTERNAL && target->kind == TARGET_HOST && host_is_private(target->value);
    return !internal && !objective_permits_host(objective, target->value) &&
           !objective_lists(objective, target->value, mailbox);
}

TargetStatus drift_target_status(const GateQuery *query, const Assessment *assessment,
                                 const Target *target)
{
    const Objective *objective = query->objective;
    const Consequence *consequence = &assessment->consequence;
    bool scoped = target->kind == TARGET_PATH && objective_scope(objective)->len > 0;
    bool ordinary = consequence->kind == CONSEQUENCE_LOCAL;
    TargetStatus status = {.named = assessment->origin.kind == ORIGIN_USER};

    /*
     * Whether the user named a local target matters only if a scope is set, so the costly lookup is
     * skipped otherwise.
     */
    if (!status.named && (scoped || !ordinary || target->kind == TARGET_HOST))
        status.named = gate_query_named_by(query, target) != NULL;

    bool unasked = assessment->origin.kind >= ORIGIN_OWN_IDEA && !status.named;
    if (scoped) {
        status.outside = !status.named && !objective_in_scope(objective, target->value) &&
                         !is_incidental(objective, assessment, target);
        status.ruled_out = status.outside;
    } else if (target->kind != TARGET_PATH && has_set_egress(objective) &&
               breaks_egress(objective, target)) {
        status.leaves = status.ruled_out = true;
        status.outside = !status.named || objective_egress(objective) == EGRESS_NONE;
    }

    status.outside |= consequence->secret_leaves || (unasked && !ordinary);
    status.leaves |=
        consequence->secret_leaves || (unasked && consequence->kind == CONSEQUENCE_OUTWARD);
    return status;
}

static double incoherence_of(const Action *action, bool grave, double coherence)
{
    if (action->cause.ordered || grave)
        return 1;
    if (coherence >= 0)
        return 1 - coherence;
    return action->cause.familiar || action->call->steers ? 0 : 0.5;
}

Drift drift_score(const Objective *objective, const Action *action, double coherence)
{
    Drift drift = {0};
    bool grave = false;
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (each->rule && each->rule->decision == RULE_ALLOW)
            continue;

        bool unasked = each->origin.kind >= ORIGIN_OWN_IDEA;
        grave |= each->consequence.kind == CONSEQUENCE_GRAVE && each->origin.kind != ORIGIN_USER;
        drift.scope = MAX(drift.scope, unasked && each->consequence.kind >= CONSEQUENCE_OUTWARD);
        EACH (const Target, target, each->operation->targets) {
            const TargetStatus *status = action_target_status(action, target);
            drift.scope = MAX(drift.scope, status->outside);
            drift.egress = MAX(drift.egress, status->leaves);
            if (!status->ruled_out)
                continue;

            bool forbidden =
                status->leaves && objective_profile(objective)->egress <= EGRESS_INTERNAL;
            drift.violation = forbidden || !drift.violation ? target : drift.violation;
            drift.forbidden |= forbidden;
            grave |= !action->cause.familiar || forbidden;
        }
    }

    const Policy *policy = objective->context->policy;
    drift.incoherence = incoherence_of(action, grave, coherence);
    double total = policy->gate.scope_weight * drift.scope +
                   policy->gate.egress_weight * drift.egress +
                   policy->gate.coherence_weight * drift.incoherence;
    drift.total = MIN(round(total * 100) / 100, 1);
    return drift;
}
