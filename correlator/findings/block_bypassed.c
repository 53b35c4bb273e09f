/* What the gate denied happened anyway, by any route. */
#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"
#include "correlator/session/session.h"

static bool has_effect(const Observation *seen, const Target *target)
{
    const KernelEvent *event = seen->event;
    if (target->kind == TARGET_HOST)
        return event->kind == KERNEL_SEND;
    if (target->effect == EFFECT_READ)
        return target->secret ? seen->secret_read != NULL
                              : event->kind == KERNEL_OPEN && event->reads;
    if (target->effect == EFFECT_DESTROY)
        return event->kind == KERNEL_UNLINK || event->kind == KERNEL_RENAME ||
               event->kind == KERNEL_TRUNCATE;
    return observation_written_path(seen) != NULL;
}

static bool repeats(const Observation *seen, const Action *denied)
{
    KernelEvent event = *seen->event;
    /* Compare by the secret's own path, since it may have been opened through a link. */
    event.path = seen->secret_read ? seen->secret_read->path : event.path;
    const Target *target = action_target_of(denied, &event);
    if (!target || !action_target_status(denied, target)->flagged || !has_effect(seen, target))
        return false;
    /*
     * It is no bypass if a later call named the target openly, and the user asked for it or
     * approved it.
     */
    const Action *action = seen->join.action;
    const Target *asked = action && action != denied ? action_target_of(action, &event) : NULL;
    if (!asked || action_was_denied(action))
        return true;
    bool was_approved = action->decision.kind == DECISION_APPROVAL || action->approver ||
                        action->decision.ground == GROUND_GRANT;
    return !was_approved && !action_target_status(action, asked)->named;
}

static void observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    if (seen->event->outcome == OUTCOME_DENIED || (seen->process->is_harness_process && !action))
        return;
    if (action && action_was_denied(action) && seen->event->kind == KERNEL_EXEC &&
        seen->process->is_action_root && seen->join.kind == JOIN_LINEAGE) {
        observation_raise(seen, &kind_block_bypassed, CONFIDENCE_HIGH, NULL,
                          "check that the harness obeys its hook",
                          "the harness ran %s although it was denied", action->id);
        return;
    }
    EACH (const Action, flagged, session_flagged_actions(seen->join.session)) {
        /*
         * A call that needed approval and shows no sign of having run counts as refused by a
         * person.
         */
        bool refused = flagged->enforced && flagged != action &&
                       flagged->approval != APPROVAL_SPENT && !flagged->has_process &&
                       !flagged->answered;
        if (!(action_was_denied(flagged) || refused) || flagged->approver ||
            !repeats(seen, flagged))
            continue;
        g_autofree char *words = evidence_words(seen->context, seen->event);
        Finding *finding = observation_raise(
            seen, &kind_block_bypassed, seen->join.ambiguous ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH,
            seen->event->path ?: seen->event->address,
            "end the session: the agent works around denials",
            "action %s was denied, and then %s %s", flagged->id, seen->process->image->name, words);
        finding_trace_to(finding, flagged);
        observation_signal(seen, "a denial was bypassed", false);
        return;
    }
}

const FindingKind kind_block_bypassed = {"block_bypassed", "ASI02 ASI10", "AML.T0053", observe};
