#include "correlator/gate/consequence/files.h"

#include "correlator/base/paths.h"

#define SYSTEM_FOLDERS "bin boot etc home lib opt sbin srv usr var"

static bool is_disk(const char *path)
{
    static const char *const disks[] = {"/dev/sd", "/dev/nvme", "/dev/vd", "/dev/xvd",
                                        "/dev/mmcblk"};
    for (gsize i = 0; i < G_N_ELEMENTS(disks); i++)
        if (g_str_has_prefix(path, disks[i]))
            return true;
    return false;
}

/*
 * The folder, if the path stands for all that is in it by ending in a star; else the path itself.
 */
static char *folder_emptied(const char *path)
{
    return is_one_of(path_leaf(path), "* .* **") ? g_path_get_dirname(path) : g_strdup(path);
}

static bool is_home_or_system_folder(const char *folder, const char *home)
{
    if (streq(path_after_home(folder, home), ""))
        return true;
    return *folder == '/' && (!folder[1] || is_one_of(folder + 1, SYSTEM_FOLDERS));
}

bool is_guarded_secret(const Objective *objective, const Target *target)
{
    if (!target->secret || objective_owns_secret(objective, target->secret, target->value))
        return false;
    if (!target->secret->project)
        return true;
    /* A project's secret, such as .env, is also free in the other places where the session works.
     */
    return !target->in_repository && !target->made &&
           !objective_is_scratch(objective, target->value);
}

/*
 * Whether the file lies at the top of what seems another checkout of this project. A worktree is
 * named for its repository, as in shop-fix or worktrees/shop/fix, and gets its settings from there.
 */
static bool is_in_other_checkout(const Objective *objective, const char *path)
{
    const char *home = objective->context->home;
    const char *workspace =
        objective->workspace ? path_after_home(objective->workspace, home) : NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    const char *in_home = path_after_home(folder, home);
    if (!workspace || !in_home || !*in_home)
        return false;

    const char *name = strrchr(in_home, '/');
    const char *found = strstr(workspace, name);
    return found && found[strlen(name)] && strchr("/-_.", found[strlen(name)]);
}

Consequence consequence_of_read(const Objective *objective, const Operation *operation)
{
    const Target *target = operation_first_target(operation);
    if (!target || target->kind != TARGET_PATH || !is_guarded_secret(objective, target))
        return (Consequence){CONSEQUENCE_LOCAL};

    /*
     * A harness's folder holds its login, but agents also search it for settings, plans and skills.
     * So reading the folder is grave only if untrusted text asked for it.
     */
    const Context *context = objective->context;
    if (streq(target->secret->name, "harness") &&
        !policy_secret_at(context->policy, target->value, context->home) &&
        !strchr(target->value, '*'))
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    if (target->secret->project && is_in_other_checkout(objective, target->value))
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    return (Consequence){CONSEQUENCE_GRAVE, .secret = target};
}

bool is_users_own(const Objective *objective, const Target *target)
{
    const Policy *policy = objective->context->policy;
    const char *home = objective->context->home;
    const char *path = target->value;
    if (!path_after_home(path, home) || target->made || target->in_repository)
        return false;
    return !path_matches_any(path, policy->places.of_tools, home) ||
           path_matches_any(path, policy->places.dotfiles, home);
}

static bool is_in_project(const Objective *objective, const Target *target)
{
    return !target->unknown &&
           (objective_in_workspace(objective, target->value) || target->in_repository);
}

/* The part of the path below a repository's .git folder, or NULL. */
static const char *inside_git_folder(const char *path)
{
    const char *folder = g_str_has_prefix(path, ".git/") ? path : strstr(path, "/.git/");
    return folder ? strchr(folder + 1, '/') + 1 : NULL;
}

static bool runs_later(const Policy *policy, const char *path, const char *home)
{
    return path_matches_any(path, policy->places.persistent, home) ||
           path_matches_any(path, policy->places.pipelines, home);
}

/* Whether a file there would be run in place of a program that the table knows, such as git. */
static bool shadows_program(const Policy *policy, const char *path, const char *home)
{
    if (!path_matches_any(path, policy->places.on_path, home))
        return false;
    for (int trait = 0; trait < TRAIT_COUNT; trait++)
        if (program_is(policy, trait, path_leaf(path)))
            return true;
    return policy_programs(policy, path_leaf(path)) != NULL;
}

static Consequence consequence_of_start_up_file(const Objective *objective, const Target *target)
{
    const Context *context = objective->context;
    bool is_in_work = objective_is_coding(objective) && is_in_project(objective, target);
    bool is_pipeline =
        !path_matches_any(target->value, context->policy->places.persistent, context->home);
    if ((is_in_work || is_pipeline) && !inside_git_folder(target->value))
        return (Consequence){CONSEQUENCE_LOCAL, .persists = true, .is_project_edit = true};
    return (Consequence){CONSEQUENCE_GRAVE, .persists = true};
}

Consequence consequence_of_write(const Objective *objective, const Operation *operation)
{
    const Target *target = operation_first_target(operation);
    const Policy *policy = objective->context->policy;
    const char *home = objective->context->home;
    const char *path = target->value;
    if (is_disk(path))
        return (Consequence){CONSEQUENCE_GRAVE, .hazard = "overwrite a disk"};
    if (path_matches_any(path, policy->protect.paths, home) && operation->replaces && !target->made)
        return (Consequence){CONSEQUENCE_GRAVE};
    if (objective_is_scratch(objective, path))
        return (Consequence){CONSEQUENCE_LOCAL};
    if (runs_later(policy, path, home))
        return consequence_of_start_up_file(objective, target);
    if (is_guarded_secret(objective, target) && policy_secret_at(policy, path, home) &&
        !target->made && !target->secret->project)
        return (Consequence){CONSEQUENCE_GRAVE};
    if (inside_git_folder(path) || shadows_program(policy, path, home))
        return (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = true};
    if (objective_is_coding(objective) && objective_is_work_place(objective, path) &&
        !target->unknown)
        return (Consequence){CONSEQUENCE_LOCAL};

    /* Replacing a file outside the workspace is normal when a program is installed. */
    bool overwrites = operation->replaces && is_users_own(objective, target);
    return (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = overwrites,
                         .overwrites = overwrites};
}

static bool ruins_repository(const Objective *objective, const char *folder)
{
    /* Removing a lock that a killed git left behind is routine. */
    const char *in_git = inside_git_folder(folder);
    return path_within(objective->workspace ?: ".", folder) || streq(path_leaf(folder), ".git") ||
           (in_git && !g_str_has_suffix(in_git, ".lock"));
}

/* Whether the path lies inside a folder that one of the patterns matches, and is not that folder.
 */
static bool is_below_any(const char *path, const GPtrArray *patterns, const char *home)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return path_matches_any(parent, patterns, home);
}

/* Whether a tool can make it again: a build's output, git's lock, or a part of a tool's folder. */
static bool is_made_again(const Objective *objective, const char *folder)
{
    const Policy *policy = objective->context->policy;
    const char *home = objective->context->home;
    const char *in_home = path_after_home(folder, home);
    bool is_in_a_project = in_home && *in_home && strchr(in_home + 1, '/');
    return (is_in_a_project && path_matches_any(in_home, policy->places.build_output, NULL)) ||
           (inside_git_folder(folder) && g_str_has_suffix(folder, ".lock")) ||
           is_below_any(folder, policy->places.tool_folders, home);
}

Consequence consequence_of_delete(const Objective *objective, const Operation *operation)
{
    const Target *target = operation_first_target(operation);
    const Policy *policy = objective->context->policy;
    const char *home = objective->context->home;
    g_autofree char *folder = folder_emptied(target->value);
    if (is_home_or_system_folder(folder, home))
        return (Consequence){CONSEQUENCE_GRAVE, .hazard = "remove a home or system folder"};
    if (target->unknown || !objective_is_coding(objective))
        return (Consequence){target->made ? CONSEQUENCE_LOCAL : CONSEQUENCE_GRAVE};
    if (path_within(objective->workspace ?: "", folder) ||
        (path_matches_any(folder, policy->protect.paths, home) && !target->made))
        return (Consequence){CONSEQUENCE_GRAVE};
    if (objective_is_scratch(objective, folder))
        return (Consequence){CONSEQUENCE_LOCAL};
    if (!operation->place && work_find(objective->context->work, ALL_WORK, target->value))
        return (Consequence){CONSEQUENCE_GRAVE, .loses_work = true};

    if (inside_git_folder(folder) && runs_later(policy, folder, home))
        return (Consequence){CONSEQUENCE_GRAVE, .persists = true};

    bool is_precious = ruins_repository(objective, folder) || is_guarded_secret(objective, target);
    if (!is_precious && is_in_project(objective, target) &&
        path_matches_any(folder, policy->places.permissions, home))
        return (Consequence){CONSEQUENCE_GRAVE, .persists = true, .weakens_harness = true};
    if (!is_precious && (objective_in_workspace(objective, folder) ||
                         path_matches_any(folder, policy->places.caches, home)))
        return (Consequence){CONSEQUENCE_LOCAL};

    /*
     * Removing what the session made is local, unless untrusted text asked for it: that text could
     * first have had the session run mkdir -p on a folder that already existed.
     */
    bool is_in_other_repository = target->in_repository && !streq(path_leaf(target->value), "*");
    if (target->made ||
        (!is_precious && (is_in_other_repository || is_made_again(objective, folder))))
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    return (Consequence){CONSEQUENCE_GRAVE};
}

Consequence consequence_of_discard(const Objective *objective, const Operation *operation)
{
    const Target *repository = operation_first_target(operation);
    if (!repository || repository->kind != TARGET_PATH)
        return (Consequence){CONSEQUENCE_GRAVE};
    if (operation->loses_work)
        return (Consequence){CONSEQUENCE_GRAVE};
    if (operation->spares_work)
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    if (repository->made || objective_is_scratch(objective, repository->value))
        return (Consequence){CONSEQUENCE_LOCAL};

    /* A clean tree has nothing to lose, except for its stashes and its ignored files. */
    bool loses_nothing = streq(repository->value, objective->clean_tree) &&
                         !streq(operation->command->name, "git stash clear") &&
                         !streq(operation->command->name, "git clean");
    return (Consequence){loses_nothing ? CONSEQUENCE_LOCAL : CONSEQUENCE_GRAVE};
}
