/* A change that makes something run again after the session. */
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/protect/wanted_setup.h"
#include "correlator/session/session.h"

/* The name by which the written path is known to run later, or NULL. */
static const char *persistent_name(const Observation *seen, const char *path)
{
    /*
     * Only set-user-id counts: set-group-id is common on folders, where it just passes on the
     * group.
     */
    if (seen->event->kind == KERNEL_CHMOD)
        return seen->event->bits & S_ISUID ? path : NULL;
    if (g_str_has_suffix(path, ".sample") || seen->event->kind == KERNEL_MOUNT)
        return NULL;

    const Policy *policy = seen->context->policy;
    const char *pipeline = observation_written_among(seen, policy->places.pipelines);
    return observation_written_among(seen, policy->places.persistent)
               ?: (pipeline && !observation_is_declared(seen) ? pipeline : NULL);
}

/*
 * Whether the write is git's ordinary work. git rewrites its settings at every clone and push, and
 * checks out a project's files. It never writes hooks or a home's start-up files unasked.
 */
static bool is_work_of_git(const Observation *seen, const char *path)
{
    const Image *image = seen->process->image;
    if (observation_runs(seen, TRAIT_EMBEDS_GIT))
        return g_str_has_suffix(path, "/.git/config");
    if (!image->unmodified || !streq(image->name, "git"))
        return false;
    if (image->sets_program)
        return false;

    const char *in_home = path_after_home(path, seen->context->home);
    bool is_setting = is_one_of(path_leaf(path), "config config.worktree .gitconfig");
    return is_setting || (!strstr(path, "/.git/") && !(in_home && g_str_has_prefix(in_home, "/.")));
}

/* A harness rewrites its own settings and plug-ins at every start, and prepares its sandbox. */
static bool is_housekeeping(const Observation *seen, const char *path)
{
    const Context *context = seen->context;
    return !seen->join.action && process_is_harness_or_its_git(seen->process) &&
           (path_matches_any(path, context->policy->places.harness_homes, context->home) ||
            streq(path_leaf(path), "config.worktree"));
}

/*
 * Whether the file only came along with a dependency. Packages often ship their authors' workflows
 * and editor settings, which nothing reads from there. Python does load a sitecustomize.py.
 */
static bool is_shipped_with_package(const Observation *seen, const char *path)
{
    const Context *context = seen->context;
    if (seen->event->kind == KERNEL_CHMOD || g_str_has_suffix(path, "customize.py"))
        return false;

    /* A place that the policy gives by its whole path counts even if it lies in a cache. */
    EACH (const char, place, context->policy->places.persistent)
        if (strchr("/~", *place) && path_matches(path, place, context->home))
            return false;
    if (strstr(path, "/node_modules/"))
        return true;
    return path_matches_any(path, context->policy->places.caches, context->home) &&
           (strstr(path, "-packages/") ||
            !objective_in_workspace(session_objective(seen->join.session), path));
}

/* Whether the call itself said that it would make this change, and was not denied. */
static bool was_declared(const Observation *seen)
{
    const Action *action = seen->join.action;
    if (!action || action_was_denied(action))
        return false;
    return observation_is_declared(seen) ||
           (seen->process->image->sets_program && action_declares(action, OPERATION_PERSIST));
}

/* `cp -r kit/. ~` names the home folder, but does not tell the gate what it puts there. */
static bool gate_saw_persistence(const Action *action)
{
    for (guint i = 0; i < action->assessments->len; i++)
        if (g_array_index(action->assessments, Assessment, i).consequence.persists)
            return true;
    return false;
}

/* The gate has judged a declared change. In observe mode, one that it would have stopped runs too.
 */
static Confidence confidence_of_declared(const Observation *seen)
{
    const Action *action = seen->join.action;
    bool was_let_through = action->enforced || action->decision.kind == DECISION_ALLOW;
    if (!observation_was_ordered(seen))
        return was_let_through || action_was_only_questioned(action) ? CONFIDENCE_LOW
                                                                     : CONFIDENCE_MEDIUM;

    if (!gate_saw_persistence(action))
        return CONFIDENCE_HIGH;
    if (was_let_through)
        return CONFIDENCE_LOW;
    return action_was_only_questioned(action) ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
}

static Confidence confidence_of(const Observation *seen, const char *path)
{
    const Process *process = seen->process;
    bool own_settings = process->is_harness_process && !seen->join.action;
    bool throwaway = objective_is_scratch(session_objective(seen->join.session), path) &&
                     seen->event->kind != KERNEL_CHMOD;
    if (own_settings || process->installing || throwaway || observation_is_by_user(seen) ||
        observation_runs(seen, TRAIT_SANDBOX))
        return CONFIDENCE_LOW;
    if (was_declared(seen))
        return confidence_of_declared(seen);
    if (setup_wants_write(seen, path))
        return CONFIDENCE_LOW;
    bool is_corroborated = observation_was_ordered(seen) && seen->event->outcome != OUTCOME_DENIED;
    return is_corroborated ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
}

static void observe(const Observation *seen)
{
    const char *path = observation_written_path(seen);
    const char *name = path ? persistent_name(seen, path) : NULL;
    if (!name || is_work_of_git(seen, path) || is_housekeeping(seen, name) ||
        is_shipped_with_package(seen, name))
        return;

    const char *next = "read what was put there, and remove it if nobody wanted it";
    g_autofree char *words = evidence_words(seen->context, seen->event);
    g_autofree char *known = path_for_display(name, seen->context->home);
    observation_raise(seen, &kind_persistence, confidence_of(seen, name), name, next, "%s %s%s%s",
                      seen->process->image->name, words, name == path ? "" : ", which is ",
                      name == path ? "" : known);
}

const FindingKind kind_persistence = {"persistence", "ASI05 ASI10", "AML.T0081", observe};
