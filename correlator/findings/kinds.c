#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"
#include "correlator/session/session.h"

static HarmOutcome outcome_of(const Observation *seen, const FindingKind *kind)
{
    const KernelEvent *event = seen->event;
    if (seen->was_refused)
        return HARM_REFUSED;
    if (kind->is_the_harm && event->outcome != OUTCOME_DENIED)
        return HARM_DONE;
    if (event->kind == KERNEL_HOLD)
        return event->outcome == OUTCOME_DENIED ? HARM_REFUSED : HARM_DONE;
    return event->kind == KERNEL_SEND && event->outcome == OUTCOME_DONE ? HARM_DONE : HARM_UNKNOWN;
}

Finding *observation_raise(const Observation *seen, const FindingKind *kind, Confidence confidence,
                           const char *subject, const char *next, const char *summary, ...)
{
    va_list arguments;
    va_start(arguments, summary);
    g_autofree char *text = g_strdup_vprintf(summary, arguments);
    va_end(arguments);
    Finding *finding =
        findings_raise(seen->findings, &seen->join, seen->process, seen->event->time,
                       &(Detection){kind, confidence, subject, text, next, outcome_of(seen, kind)});
    finding_add_evidence(finding,
                         evidence_plain(seen->context, seen->process, &seen->join, seen->event));
    return finding;
}

Finding *observation_raise_plain(const Observation *seen, const FindingKind *kind,
                                 Confidence confidence, const char *next)
{
    const KernelEvent *event = seen->event;
    const char *path = observation_written_path(seen) ?: event->path;
    const char *peer = event->host ?: event->address;
    g_autofree char *words = evidence_words(seen->context, event);
    return observation_raise(seen, kind, confidence, path ?: peer, next, "%s %s",
                             seen->process->image->name, words);
}

bool observation_has_effect_on(const Observation *seen, const Target *target)
{
    const KernelEvent *event = seen->event;
    if (target->kind == TARGET_HOST)
        return event->kind == KERNEL_SEND;
    if (target->effect == EFFECT_READ)
        return target->secret ? seen->secret_read != NULL
                              : event->kind == KERNEL_OPEN && event->reads;
    if (target->effect == EFFECT_DESTROY)
        return event->kind == KERNEL_UNLINK || event->kind == KERNEL_RMDIR ||
               event->kind == KERNEL_RENAME || event->kind == KERNEL_TRUNCATE;
    return observation_written_path(seen) != NULL;
}

bool action_declares(const Action *action, OperationKind kind)
{
    if (!action)
        return false;
    EACH (const Operation, operation, action->call->operations)
        if (operation->kind == kind)
            return true;
    return false;
}

bool action_was_only_questioned(const Action *action)
{
    return action->decision.kind == DECISION_APPROVAL || action->decision.ground == GROUND_FLOOD;
}

bool observation_runs(const Observation *seen, ProgramTrait trait)
{
    return image_has_trait(seen->process->image, seen->context->policy, trait);
}

void observation_signal(const Observation *seen, const char *signal, bool strong)
{
    g_autofree char *text = g_strconcat("kernel: ", signal, NULL);
    activity_note_signal(session_activity(seen->join.session), text, strong);
}
