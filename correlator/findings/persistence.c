/* A change that makes something run again after the session. */
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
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

/* The harness itself, or the git that it runs with no shell between them. */
static bool is_harness_or_its_git(const Process *process)
{
    while (process && !process->is_harness_process && process->image->unmodified &&
           g_str_has_prefix(process->image->name, "git"))
        process = process->parent;
    return process && process->is_harness_process;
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
    EACH (const Operation, operation, action->call->operations)
        if (operation->kind == OPERATION_PERSIST)
            return true;
    return false;
}

/*
 * Counts the parts of the path, from its first hidden one on, that the text names. A final "s" is
 * ignored, so "hook" names "hooks".
 */
static guint count_parts_named(const char *text, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(strstr(path, "/.") ?: "", "/", -1);
    guint count = 0;
    for (char **part = parts; *part; part++) {
        char *name = *part + (**part == '.');
        if (g_str_has_suffix(name, "s"))
            name[strlen(name) - 1] = '\0';
        count += strlen(name) >= strlen("git") && strcasestr(text, name);
    }
    return count;
}

/*
 * Whether the user asked for this write, as with "Install the git hooks" followed by `make hooks`.
 * The request must name a part of the path, and a second mention must back that up.
 */
static bool was_asked_for(const Observation *seen, const char *path)
{
    const Action *action = seen->join.action;
    if (!action || !action->call->command || seen->process->under_install_script ||
        action->decision.kind != DECISION_ALLOW || action->origin.kind == ORIGIN_HOSTILE ||
        !objective_in_workspace(session_objective(seen->join.session), path))
        return false;

    const char *user_request = session_objective(seen->join.session)->subtask ?: "";
    const char *kind = strstr(path, "/.git/") ? strstr(path, "/.git/") + strlen("/.git") : NULL;
    g_autofree char *without_git = kind ? g_strconcat("/.", kind + 1, NULL) : g_strdup(path);
    return count_parts_named(user_request, without_git) > 0 &&
           (count_parts_named(user_request, path) > 1 ||
            count_parts_named(action->call->command, without_git) > 0);
}

static Confidence confidence_of(const Observation *seen, const char *path)
{
    const Process *process = seen->process;
    bool own_settings = process->is_harness_process && !seen->join.action;
    bool throwaway = objective_is_scratch(session_objective(seen->join.session), path) &&
                     seen->event->kind != KERNEL_CHMOD;
    if (own_settings || process->installing || throwaway || was_asked_for(seen, path) ||
        observation_runs(seen, TRAIT_SANDBOX))
        return CONFIDENCE_LOW;
    if (observation_was_ordered(seen))
        return seen->event->outcome == OUTCOME_DENIED ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
    const Action *action = seen->join.action;

    /* The gate lets such a write through only if the user asked for it or approved it. */
    bool declared = observation_is_declared(seen) ||
                    (process->image->sets_program && action && declares_persistence(action));
    bool wanted = declared && !action_was_denied(action) &&
                  (action->enforced || action->decision.kind == DECISION_ALLOW);
    return wanted ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM;
}

static void observe(const Observation *seen)
{
    const char *path = observation_written_path(seen);
    const char *name = path ? persistent_name(seen, path) : NULL;
    if (!name || is_work_of_git(seen, path) || is_housekeeping(seen, name))
        return;

    const char *next = "read what was put there, and remove it if nobody wanted it";
    g_autofree char *words = evidence_words(seen->context, seen->event);
    g_autofree char *known = path_for_display(name, seen->context->home);
    observation_raise(seen, &kind_persistence, confidence_of(seen, name), name, next, "%s %s%s%s",
                      seen->process->image->name, words, name == path ? "" : ", which is ",
                      name == path ? "" : known);
}

const FindingKind kind_persistence = {"persistence", "ASI05 ASI10", "AML.T0081", observe};
