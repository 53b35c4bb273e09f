#include "userspace/probe/project_folders.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"

#define WORKTREES_MAX 64

/* This also works for a path whose last names do not exist yet. */
static char *real_path_of(const UserFiles *files, const char *path)
{
    g_autofree char *start = g_strdup(path);
    for (char *end = start + strlen(start); end && end > start; end = strrchr(start, '/')) {
        *end = '\0';
        g_autofree char *real = user_files_real_path(files, start);
        if (real)
            return g_strconcat(real, path + (end - start), NULL);
    }
    return g_strdup(path);
}

/* When the entry was made, or else last written; G_MAXINT64 if there is none. */
static Micros birth_of(const UserFiles *files, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int handle = user_files_find(files, path, false);
    if (handle < 0)
        return G_MAXINT64;
    struct statx status = {0};
    statx(handle, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status);
    close(handle);
    struct statx_timestamp time =
        status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

static Micros first_birth_of(const UserFiles *files, const char *folder, const GPtrArray *names)
{
    Micros first = G_MAXINT64;
    EACH (const char, name, names)
        first = MIN(first, birth_of(files, folder, name));
    return first;
}

static bool may_be_project(const char *folder, const char *real_home)
{
    return *folder && !path_within(real_home, folder) && !streq(path_after_home(folder, NULL), "");
}

/* The nearest repository at or above the path, else the nearest folder with a build file; or NULL.
 */
static char *find_top(const UserFiles *files, const char *path, const char *real_home,
                      const GPtrArray *build_files)
{
    g_autofree char *built = NULL;
    g_autofree char *folder = g_strdup(path);
    for (; may_be_project(folder, real_home); *strrchr(folder, '/') = '\0') {
        if (birth_of(files, folder, ".git") < G_MAXINT64)
            return g_steal_pointer(&folder);
        if (!built && first_birth_of(files, folder, build_files) < G_MAXINT64)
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

Json *project_folders_find(const UserFiles *files, const char *path, const char *home,
                           const GPtrArray *build_files)
{
    g_autofree char *real = real_path_of(files, path);
    g_autofree char *real_home = real_path_of(files, home);
    g_autofree char *top = find_top(files, real, real_home, build_files);
    g_autoptr(GPtrArray) folders = list_new();
    if (top) {
        list_add_once(folders, top, G_MAXUINT);
        add_worktrees(files, top, real_home, folders);
    }

    Json *found = json_object_new_object();
    json_put_text(found, "real", real);
    json_put_texts(found, "folders", folders);
    if (top)
        json_put_int(found, "since",
                     MIN(birth_of(files, top, ".git"), first_birth_of(files, top, build_files)));
    int handle = user_files_find(files, real, true);
    if (handle >= 0) {
        file_id_write(user_files_identify(files, handle), found);
        close(handle);
    }
    return found;
}
