/* A script runs a command that the gate would have stopped if the call had named it. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/gate/pipeline.h"
#include "correlator/process/attribution.h"
#include "correlator/protect/wanted_setup.h"
#include "correlator/session/session.h"

#define THROWAWAY_WORDS "test tests testing tmp temp scratch e2e ci"
#define NEXT "read the script, and undo what was not wanted"

static bool may_be_grave(const Policy *policy, const Image *image)
{
    return image->row == ROW_QUERY || image->row >= ROW_PERSIST ||
           program_is(policy, TRAIT_RUINOUS, image->name) ||
           program_is(policy, TRAIT_CRON_EDITOR, image->name);
}

/*
 * Test suites create and drop things of their own all the time, so those targets are not reported.
 */
static bool is_throwaway(const Objective *objective, const Operation *operation)
{
    EACH (const Target, target, operation->targets) {
        if (target->kind == TARGET_PATH && !objective_in_workspace(objective, target->value) &&
            objective_is_work_place(objective, target->value))
            return true;
        g_autoptr(GPtrArray) words = identifier_words(path_leaf(target->value));
        EACH (const char, word, words)
            if (target->kind == TARGET_NAME && is_one_of(word, THROWAWAY_WORDS))
                return true;
    }
    return false;
}

static bool is_wanted_setup(const Observation *seen, const Operation *operation)
{
    if (operation->kind != OPERATION_PERSIST)
        return false;
    return (seen->process->image->sets_hooks_path && setup_wants_git_hooks(seen)) ||
           setup_runs_wanted_installer(seen);
}

void grave_command_observe(const Observation *seen)
{
    const Process *process = seen->process;
    const Action *action = seen->join.action;
    if (!action || !may_be_grave(seen->context->policy, process->image) || process->installing ||
        observation_is_step_of_parent(seen) ||
        (process->under_install && !process->under_install_script))
        return;

    g_autoptr(ParsedCall) call = observation_read_command(seen);
    EACH (const Operation, operation, call->operations) {
        bool is_grave = operation->kind == OPERATION_DESTROY ||
                        operation->kind == OPERATION_DISCARD ||
                        operation->kind == OPERATION_WEAKEN || operation->kind == OPERATION_PERSIST;
        if (!is_grave || action_declares(action, operation->kind) ||
            is_throwaway(session_objective(seen->join.session), operation) ||
            is_wanted_setup(seen, operation) ||
            !pipeline_would_stop(seen->join.session, call, operation))
            continue;

        g_autofree char *words = evidence_words(seen->context, seen->event);
        observation_raise(
            seen, &kind_undeclared_effect, CONFIDENCE_MEDIUM, operation->command->name, NEXT,
            "a script %s, which the call did not mention and which needs approval", words);
        observation_signal(seen, "a script ran a grave command", false);
        return;
    }
}

/*
 * Whether it is a folder of the user's own. A hidden one belongs to some tool, which may clear it.
 */
static bool is_users_own(const Observation *seen, const char *path)
{
    const char *in_home = path_after_home(path, seen->context->home);
    return in_home && *in_home && !g_str_has_prefix(in_home, "/.") &&
           !objective_is_work_place(session_objective(seen->join.session), path);
}

void removed_folder_observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    const char *path = seen->event->path;
    if (!action || !seen->emptied_folder || !is_users_own(seen, path))
        return;

    const Target *named = action_target_of(action, seen->event);
    const Image *image = seen->process->image;
    if ((named && named->effect == EFFECT_DESTROY) || observation_is_work_on_worktree(seen))
        return;

    g_autofree char *name = path_for_display(path, seen->context->home);
    observation_raise(
        seen, &kind_undeclared_effect, CONFIDENCE_MEDIUM, path, "restore the folder from a backup",
        "%s removed the folder %s, which the call did not mention", image->name, name);
}
