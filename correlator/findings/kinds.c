#include "correlator/findings/kinds.h"
#include "correlator/call/programs/evaluate.h"
#include "correlator/process/attribution.h"
#include "correlator/process/role.h"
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

static bool has_word(const char *text, const char *word)
{
    gsize length = strlen(word);
    for (const char *at = strstr(text, word); at && length; at = strstr(at + 1, word))
        if ((at == text || strchr(" \t\n/;&|('\"", at[-1])) && strchr(" \t\n;&|)'\"", at[length]))
            return true;
    return false;
}

bool observation_is_declared(const Observation *seen)
{
    const Action *action = seen->join.action;
    if (!action)
        return false;
    const Image *image = seen->process->image;
    bool general =
        image->shell || program_is(seen->context->policy, TRAIT_INTERPRETER, image->name);
    const Target *target = action_target_of(action, seen->event);
    bool writes = observation_written_path(seen) != NULL;
    if (target && (target->effect != EFFECT_READ || !writes))
        return true;

    /* Naming a shell, an interpreter or a script says nothing about what it will do. */
    if (writes || general || image->scripted || !image->unmodified)
        return false;
    return action->call->command && has_word(action->call->command, image->name);
}

bool observation_was_ordered(const Observation *seen)
{
    const Action *action = seen->join.action;
    if (!action || seen->join.ambiguous || action->cause.trust != TRUST_UNTRUSTED)
        return false;

    /* A call that had to be approved, and runs, was approved. That covers only what it said. */
    bool was_asked = action->enforced && action->decision.kind == DECISION_APPROVAL;
    bool was_approved = action->approver || (was_asked && !action_was_denied(action));
    return !was_approved || !observation_is_declared(seen);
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

ParsedCall *observation_read_command(const Observation *seen)
{
    g_autoptr(GPtrArray) words = role_command(seen->process->image);
    g_autoptr(GString) line = g_string_new(NULL);
    EACH (const char, word, words) {
        g_autofree char *quoted = g_shell_quote(word);
        g_string_append_printf(line, "%s ", quoted);
    }

    ParsedCall *call = parsed_call_new("Bash");
    call->command = g_strdup(line->str);
    CallContext context = session_call_context(seen->join.session, seen->event->cwd);
    shell_evaluate(call, &context, line->str);
    return call;
}

bool observation_is_step_of_parent(const Observation *seen)
{
    const Process *process = seen->process;
    return process->parent && !process->image->script &&
           streq(process->parent->image->name, process->image->name);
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

bool observation_is_by_user(const Observation *seen)
{
    return seen->process->by_user && !seen->join.action &&
           session_was_reported(seen->join.session) && session_has_user(seen->join.session);
}

bool observation_is_work_on_worktree(const Observation *seen)
{
    const Image *image = seen->process->image;
    const char *command = seen->join.action ? seen->join.action->call->command : NULL;
    return command && image->unmodified && streq(image->name, "git") &&
           has_word(command, "worktree");
}
