#include "userspace/probe/repository.h"

#include "correlator/base/paths.h"

#define ENTRIES_MAX 64
#define CONFIG_BYTES_MAX ((gsize)256 << 10)

void repository_clear(Repository *self)
{
    g_free(self->top);
    g_free(self->folder);
    g_free(self->config);
}

char *repository_own_folder(const UserFiles *files, const char *top)
{
    g_autofree char *git = g_build_filename(top, ".git", NULL);
    g_autofree char *link = user_files_read(files, git, PATH_MAX);
    if (!link || !g_str_has_prefix(link, "gitdir: "))
        return g_steal_pointer(&git);
    return path_resolve(g_strchomp(link) + strlen("gitdir: "), top, NULL);
}

Repository repository_find(const UserFiles *files, const char *cwd)
{
    Repository self = {g_strdup(cwd)};
    for (;;) {
        g_autofree char *own = repository_own_folder(files, self.top);
        self.folder = g_canonicalize_filename(strstr(own, "/worktrees/") ? "../.." : ".", own);
        g_autofree char *path = g_build_filename(self.folder, "config", NULL);
        self.config = user_files_read(files, path, CONFIG_BYTES_MAX);
        char *last_slash = strrchr(self.top, '/');
        if (self.config || !last_slash || last_slash == self.top)
            return self;
        *last_slash = '\0';
        g_free(self.folder);
    }
}

static void put_oldest_entry(const UserFiles *files, const char *folder, Json *found)
{
    Micros oldest = FILE_ABSENT;
    g_autoptr(GPtrArray) paths = user_files_match_any(files, folder, "*", ENTRIES_MAX);
    EACH (const char, path, paths)
        oldest = MIN(oldest, user_files_times(files, folder, path_leaf(path)).born);
    if (oldest != FILE_ABSENT)
        json_put_int(found, "oldest", oldest);
}

Json *repository_describe(const UserFiles *files, const char *cwd)
{
    Json *found = json_object_new_object();
    g_auto(Repository) git = repository_find(files, cwd);
    if (!streq(git.top, cwd) || !git.config)
        put_oldest_entry(files, cwd, found);
    if (!git.config)
        return found;
    json_put_text(found, "top", git.top);

    const char *prefix = "ref: refs/heads/";
    g_autofree char *own = repository_own_folder(files, git.top);
    g_autofree char *path = g_build_filename(own, "HEAD", NULL);
    g_autofree char *head = user_files_read(files, path, PATH_MAX);
    if (head && g_str_has_prefix(head, prefix))
        json_put_text(found, "branch", g_strchomp(head) + strlen(prefix));
    return found;
}
