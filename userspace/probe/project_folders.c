#include "userspace/probe/project_folders.h"

#include <limits.h>
#include <unistd.h>

#include "correlator/base/paths.h"

#define WORKTREES_MAX 64
#define MATCHES_MAX 48

/*
 * Since when the entry has been in that folder, or FILE_ABSENT. An old file may have been moved in.
 * That changes both it and the folder, whereas an edit changes only the file.
 */
static Micros arrival_of(const UserFiles *files, const char *folder, const char *name)
{
    FileTimes entry = user_files_times(files, folder, name);
    if (entry.born == FILE_ABSENT)
        return FILE_ABSENT;
    Micros moved = MIN(entry.changed, user_files_times(files, folder, ".").changed);
    return MAX(entry.born, moved);
}

static Micros first_arrival_of(const UserFiles *files, const char *folder, const GPtrArray *names)
{
    Micros first = FILE_ABSENT;
    EACH (const char, name, names)
        first = MIN(first, arrival_of(files, folder, name));
    return first;
}

static bool may_be_project(const char *folder, const char *real_home)
{
    return *folder && !path_within(real_home, folder) && !streq(path_after_home(folder, NULL), "");
}

/* As ~/Documents does, or the like on another disk. */
static bool holds_documents(const char *folder, const char *real_home, const Policy *policy)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    return list_has(policy->places.documents, path_leaf(folder)) &&
           (streq(parent, real_home) || !path_within(folder, real_home));
}

Micros project_since(const UserFiles *files, const char *folder, const char *real_home,
                     const Policy *policy)
{
    Micros repository = arrival_of(files, folder, ".git");
    if (holds_documents(folder, real_home, policy))
        return repository;
    Micros built = first_arrival_of(files, folder, policy->places.build_files);
    return MIN(repository, built);
}

/* The nearest repository at or above the path, else the nearest other project; or NULL. */
static char *find_top(const UserFiles *files, const char *path, const char *real_home,
                      const Policy *policy)
{
    g_autofree char *built = NULL;
    g_autofree char *folder = g_strdup(path);
    for (; may_be_project(folder, real_home); *strrchr(folder, '/') = '\0') {
        if (arrival_of(files, folder, ".git") < FILE_ABSENT)
            return g_steal_pointer(&folder);
        if (!built && project_since(files, folder, real_home, policy) < FILE_ABSENT)
            built = g_strdup(folder);
    }
    return g_steal_pointer(&built);
}

/* The path that a file of git's holds after `label`, or NULL. */
static char *read_git_link(const UserFiles *files, const char *path, const char *label)
{
    g_autofree char *text = user_files_read(files, path, PATH_MAX);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!text || !g_str_has_prefix(text, label))
        return NULL;
    return path_resolve(g_strchomp(text) + strlen(label), folder, NULL);
}

/*
 * A script can write anything in .git, so a worktree counts only if it and the repository name each
 * other.
 */
static void add_worktrees(const UserFiles *files, const char *top, const char *real_home,
                          GPtrArray *folders)
{
    g_autofree char *git = g_build_filename(top, ".git", NULL);
    g_autofree char *linked = read_git_link(files, git, "gitdir: ");
    g_autofree char *common = linked ? path_resolve("../..", linked, NULL) : g_strdup(git);
    g_autoptr(GPtrArray) notes =
        user_files_match_any(files, common, "worktrees/*/gitdir", WORKTREES_MAX);
    EACH (const char, note, notes) {
        g_autofree char *entry = g_path_get_dirname(note);
        g_autofree char *its_git = read_git_link(files, note, "");
        g_autofree char *back = its_git ? read_git_link(files, its_git, "gitdir: ") : NULL;
        g_autofree char *worktree = streq(back, entry) ? g_path_get_dirname(its_git) : NULL;
        if (!worktree || !may_be_project(worktree, real_home))
            continue;

        list_add_once(folders, worktree, G_MAXUINT);
        g_autofree char *main = g_path_get_dirname(common);
        if (streq(worktree, top) && streq(path_leaf(common), ".git") &&
            may_be_project(main, real_home))
            list_add_once(folders, main, G_MAXUINT);
    }
}

/* A loop over a pattern of folders works in each of them that is a project. */
static Json *find_by_pattern(const UserFiles *files, const char *pattern, const char *real_home,
                             const Policy *policy)
{
    g_autoptr(GPtrArray) paths = list_new();
    user_files_match_rooted(files, pattern, NULL, &(Matches){paths, MATCHES_MAX});
    g_autoptr(GPtrArray) folders = list_new();
    Micros since = 0;
    EACH (const char, path, paths) {
        g_autofree char *real = user_files_real_start(files, path);
        Micros own = may_be_project(real, real_home) ? project_since(files, real, real_home, policy)
                                                     : FILE_ABSENT;
        if (own == FILE_ABSENT)
            continue;
        list_add_once(folders, real, G_MAXUINT);
        since = MAX(since, own);
    }

    Json *found = json_object_new_object();
    json_put_texts(found, "folders", folders);
    json_put_int(found, "since", since);
    return found;
}

Json *project_folders_find(const UserFiles *files, const char *path, const char *home,
                           const Policy *policy)
{
    g_autofree char *real_home = user_files_real_start(files, home);
    if (strchr(path, '*'))
        return find_by_pattern(files, path, real_home, policy);

    g_autofree char *real = user_files_real_start(files, path);
    g_autofree char *top = find_top(files, real, real_home, policy);
    g_autoptr(GPtrArray) folders = list_new();
    if (top) {
        list_add_once(folders, top, G_MAXUINT);
        add_worktrees(files, top, real_home, folders);
    }

    Json *found = json_object_new_object();
    json_put_text(found, "real", real);
    json_put_texts(found, "folders", folders);
    if (top)
        json_put_int(found, "since", project_since(files, top, real_home, policy));
    int handle = user_files_find(files, real, true);
    if (handle >= 0) {
        file_id_write(user_files_identify(files, handle), found);
        close(handle);
    }
    return found;
}
