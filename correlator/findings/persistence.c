/* A change that makes something run again after the session. */
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/gate/session.h"

static bool persists(const Observation *seen, const char *path)
{
    /* On a folder, those bits only pass on its group. */
    if (seen->event->kind == KERNEL_CHMOD)
        return seen->event->bits & S_ISUID;
    const Context *context = seen->context;
    if (g_str_has_suffix(path, ".sample") || seen->event->kind == KERNEL_MOUNT)
        return false;
    if (path_matches_any(path, context->policy->places.persistent, context->home))
        return true;
    return path_matches_any(path, context->policy->places.pipelines, context->home) &&
           !observation_is_declared(seen);
}

/*
 * git writes its own settings at every clone and push, and brings a project's files with it. It
 * never puts anything into a repository's folder of hooks or a home's start-up files unasked.
 */
static bool is_work_of_git(const Observation *seen, const char *path)
{
    const Image *image = seen->process->image;
    if (!image->sound || !streq(image->name, "git"))
        return false;
    if (image->sets_program)
        return false;

    const char *in_home = path_after_home(path, seen->context->home);
    bool is_setting = is_one_of(path_leaf(path), "config config.worktree .gitconfig");
    return is_setting || (!strstr(path, "/.git/") && !(in_home && g_str_has_prefix(in_home, "/.")));
}

/* The harness itself, or the git that it runs with no shell between them. */
static bool is_harness_or_its_git(const Process *process)
{
    while (process && !process->own_work && process->image->sound &&
           g_str_has_prefix(process->image->name, "git"))
        process = process->parent;
    return process && process->own_work;
}

/* A harness rewrites its own settings and plug-ins at every start. */
static bool is_housekeeping(const Observation *seen, const char *path)
{
    static const char *const folders[] = {"/.claude", "/.codex/", "/.gemini/", "/.copilot/",
                                          "/.config/opencode/"};
    const char *in_home = path_after_home(path, seen->context->home);
    if (!in_home || seen->join.action || !is_harness_or_its_git(seen->process))
        return false;

    for (gsize i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(in_home, folders[i]))
            return true;
    return false;
}

static bool declares_persistence(const Action *action)
{
    EACH (const Act, act, action->call->acts)
        if (act->deed == DEED_PERSIST)
            return true;
    return false;
}

static Confidence confidence_of(const Observation *seen, const char *path)
{
    const Process *process = seen->process;
    bool own_settings = process->own_work && !seen->join.action;
    bool throwaway = objective_is_scratch(session_objective(seen->join.session), path) &&
                     seen->event->kind != KERNEL_CHMOD;
    if (own_settings || process->installing || throwaway ||
        observation_runs(seen, seen->context->policy->commands.sandboxes))
        return CONFIDENCE_LOW;
    if (observation_was_ordered(seen))
        return seen->event->outcome == OUTCOME_DENIED ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
    const Action *action = seen->join.action;

    /* The gate lets such a write through only if the user asked for it or approved it. */
    bool declared = observation_is_declared(seen) ||
                    (process->image->sets_program && action && declares_persistence(action));
    bool wanted = declared && !action_was_denied(action) &&
                  (action->enforced || action->decision.ruling == RULING_ALLOW);
    return wanted ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM;
}

static void observe(const Observation *seen)
{
    const char *path = observation_written_path(seen);
    if (path && persists(seen, path) && !is_work_of_git(seen, path) && !is_housekeeping(seen, path))
        observation_raise_plain(seen, &kind_persistence, confidence_of(seen, path),
                                "read what was put there, and remove it if nobody wanted it");
}

const FindingKind kind_persistence = {"persistence", "ASI05 ASI10", "AML.T0081", observe};
