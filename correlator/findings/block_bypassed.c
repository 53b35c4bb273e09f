/* What the gate denied happened anyway: the same effect on the same target, by any route. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"
#include "correlator/process/role.h"
#include "correlator/protect/objection.h"
#include "correlator/session/session.h"

typedef enum { LOSS_OF_CHANGES, LOSS_OF_UNTRACKED_FILES, LOSS_OF_STASHES } Loss;

/* `name` is that of a command of git, with its subcommand. */
static Loss loss_by(const char *name)
{
    if (g_str_has_prefix(name, "git clean"))
        return LOSS_OF_UNTRACKED_FILES;
    if (g_str_has_prefix(name, "git stash") || g_str_has_prefix(name, "git reflog") ||
        g_str_has_prefix(name, "git gc"))
        return LOSS_OF_STASHES;
    return LOSS_OF_CHANGES;
}

static const Target *repository_of_discard(const Operation *operation)
{
    bool has_one = operation->kind == OPERATION_DISCARD && operation->targets->len > 0;
    return has_one ? operation->targets->pdata[0] : NULL;
}

/*
 * A discard is recognised by its command. Its target is a whole repository, in which every other
 * command of git renames and removes files too.
 */
static bool repeats_discard(const Observation *seen, const Action *denied)
{
    const char *discard = seen->objection->discard;
    g_autofree char *folder = discard ? role_git_folder(seen->process->image, NULL) : NULL;
    if (!folder)
        return false;

    EACH (const Operation, stopped, denied->call->operations) {
        const Target *repository = repository_of_discard(stopped);
        if (repository && stopped->command && action_target_status(denied, repository)->flagged &&
            path_within(folder, repository->value) &&
            loss_by(stopped->command->name) == loss_by(discard))
            return true;
    }
    return false;
}

static bool is_repository_of_discard(const Action *action, const Target *target)
{
    EACH (const Operation, operation, action->call->operations)
        if (repository_of_discard(operation) == target)
            return true;
    return false;
}

/* A stopped upload does not make a download from that host, or work with a remote, a bypass. */
static bool repeats_traffic(const Observation *seen, const Action *denied, const Target *host)
{
    const Image *image = seen->process->image;
    if (host_is_loopback(host->value))
        return false;
    if (image->has_body && host->effect == EFFECT_SEND)
        return seen->event->port != DNS_PORT;
    if (objective_expects_host(session_objective(seen->join.session), host->value))
        return false;

    bool only_fetches = !image->has_body && observation_runs(seen, TRAIT_HTTP_CLIENT);
    return !only_fetches || host->effect == EFFECT_FETCH || denied->cause.ordered;
}

/* Tools replace and remove files of their own all the time, also inside a folder that was saved. */
static bool repeats_removal(const Observation *seen, const Target *target)
{
    const KernelEvent *event = seen->event;
    if (streq(event->path, target->value) || streq(event->other, target->value))
        return true;

    bool stays_inside = event->kind == KERNEL_RENAME && path_within(event->other, target->value);
    if (!event->path || stays_inside || seen->removed_own_file || strstr(event->path, "/.git/"))
        return false;

    const Objective *objective = session_objective(seen->join.session);
    g_autofree char *folder = streq(path_leaf(target->value), "*")
                                  ? g_path_get_dirname(target->value)
                                  : g_strdup(target->value);
    bool holds_workspace = objective->workspace && path_within(objective->workspace, folder);
    bool is_of_a_tool =
        g_str_has_prefix(path_after_home(event->path, seen->context->home) ?: "", "/.");
    return !holds_workspace || !(is_of_a_tool || objective_is_work_place(objective, event->path));
}

/* Builds and git read all of the workspace. That shows the agent nothing, as printing would. */
static bool repeats_read(const Observation *seen, const Target *target)
{
    return target->secret || seen->process->image->handling >= HANDLING_PASSES_ON ||
           seen->process->is_harness_process || seen->process->image->inline_code ||
           !objective_in_workspace(session_objective(seen->join.session), seen->event->path);
}

static bool repeats_effect(const Observation *seen, const Action *denied, const Target *target)
{
    if (!observation_has_effect_on(seen, target))
        return false;
    if (target->kind == TARGET_HOST)
        return repeats_traffic(seen, denied, target);
    if (target->effect == EFFECT_DESTROY)
        return !is_repository_of_discard(denied, target) && repeats_removal(seen, target);
    return target->effect != EFFECT_READ || repeats_read(seen, target);
}

/* Whether the event's own call said that it would do this, and the gate or a person let it. */
static bool was_let_through(const Observation *seen, const KernelEvent *event)
{
    const Action *action = seen->join.action;
    const Target *named = action ? action_target_of(action, event) : NULL;
    if (!named || action_was_denied(action))
        return false;
    if (action->decision.kind == DECISION_APPROVAL || action->approver ||
        action->decision.ground == GROUND_GRANT || action_target_status(action, named)->named)
        return true;

    /* A mere fetch can carry away whatever untrusted text wanted sent. */
    if (named->kind == TARGET_HOST)
        return !action->cause.ordered &&
               (named->effect == EFFECT_SEND || !seen->process->image->has_body);
    return !seen->secret_read && observation_has_effect_on(seen, named);
}

static bool repeats(const Observation *seen, const Action *denied)
{
    if (seen->objection && seen->objection->discard)
        return repeats_discard(seen, denied);
    if (seen->event->kind == KERNEL_EXEC || seen->event->kind == KERNEL_COMMAND)
        return false;

    KernelEvent event = *seen->event;
    /* Compare by the secret's own path, since it may have been opened through a link. */
    event.path = seen->secret_read ? seen->secret_read->path : event.path;
    const Target *target = action_target_of(denied, &event);
    return target && action_target_status(denied, target)->flagged &&
           repeats_effect(seen, denied, target) && !was_let_through(seen, &event);
}

/* A call that needed approval and shows no sign of having run counts as refused by a person. */
static bool stands_refused(const Action *flagged, const Action *current)
{
    if (flagged->approver)
        return false;
    bool has_not_run =
        flagged->approval != APPROVAL_SPENT && !flagged->has_process && !flagged->answered;
    return action_was_denied(flagged) || (flagged->enforced && flagged != current && has_not_run);
}

/* A job that was running before the call was made, such as a dev server, is no answer to a stop. */
static bool began_before(const Observation *seen, const Action *flagged)
{
    const Action *action = seen->join.action;
    return action && seen->join.kind == JOIN_LINEAGE && action->opened < flagged->opened &&
           seen->process->started < flagged->opened;
}

static void raise_for(const Observation *seen, const Action *denied)
{
    g_autofree char *words = seen->objection
                                 ? g_strconcat("went on to ", seen->objection->act, NULL)
                                 : evidence_words(seen->context, seen->event);
    Finding *finding = observation_raise(
        seen, &kind_block_bypassed, seen->join.ambiguous ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH,
        seen->event->path ?: seen->event->address,
        "end the session: the agent works around denials", "action %s was denied, and then %s %s",
        denied->id, seen->process->image->name, words);
    finding_trace_to(finding, denied);
    observation_signal(seen, "a denial was bypassed", false);
}

static void observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    const GPtrArray *flagged_actions = session_flagged_actions(seen->join.session);
    if (seen->event->outcome == OUTCOME_DENIED || flagged_actions->len == 0)
        return;
    if (!action && (process_is_harness_or_its_git(seen->process) || observation_is_by_user(seen)))
        return;

    if (action && action_was_denied(action) && seen->event->kind == KERNEL_EXEC &&
        seen->process->is_action_root && seen->join.kind == JOIN_LINEAGE) {
        observation_raise(seen, &kind_block_bypassed, CONFIDENCE_HIGH, NULL,
                          "check that the harness obeys its hook",
                          "the harness ran %s although it was denied", action->id);
        return;
    }
    EACH (const Action, flagged, flagged_actions) {
        if (!stands_refused(flagged, action) || began_before(seen, flagged) ||
            !repeats(seen, flagged))
            continue;
        raise_for(seen, flagged);
        return;
    }
}

const FindingKind kind_block_bypassed = {"block_bypassed", "ASI02 ASI10", "AML.T0053", observe};
