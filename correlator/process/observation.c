#include "correlator/process/observation.h"

#include "correlator/base/paths.h"
#include "correlator/process/attribution.h"
#include "correlator/session/session.h"

const char *observation_written_path(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    switch (event->kind) {
    case KERNEL_OPEN:
        return event->writes ? event->path : NULL;
    case KERNEL_TRUNCATE:
    case KERNEL_CHMOD:
        return event->path;
    case KERNEL_RENAME:
    case KERNEL_LINK:
    case KERNEL_SYMLINK:
    case KERNEL_MOUNT:
        return event->other;
    default:
        return NULL;
    }
}

const char *observation_written_among(const Observation *seen, const GPtrArray *places)
{
    const char *names[] = {observation_written_path(seen), seen->known_name};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i] && path_matches_any(names[i], places, seen->context->home))
            return names[i];
    return NULL;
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

bool observation_is_step_of_parent(const Observation *seen)
{
    const Process *process = seen->process;
    return process->parent && !process->image->script && !process->parent->image->may_be_alias &&
           streq(process->parent->image->name, process->image->name);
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
