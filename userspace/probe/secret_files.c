#include "userspace/probe/secret_files.h"

#include <sys/stat.h>
#include <unistd.h>

#define FILES_MAX 4096

static bool read_status(const UserFiles *files, const char *path, bool follow, struct stat *status)
{
    int handle = user_files_find(files, path, follow);
    if (handle < 0)
        return false;
    bool known = fstat(handle, status) == 0;
    close(handle);
    return known;
}

/* A link to some file that everyone reads would make everyone a thief. */
static bool is_plausible(const UserFiles *files, const char *path)
{
    struct stat name;
    struct stat file;
    if (!read_status(files, path, false, &name) || !read_status(files, path, true, &file) ||
        !S_ISREG(file.st_mode) || file.st_size == 0)
        return false;
    return !S_ISLNK(name.st_mode) || !(file.st_mode & S_IROTH) ||
           (file.st_uid == name.st_uid && file.st_uid != 0);
}

static void describe_file(const UserFiles *files, const char *path, Json *list)
{
    int handle = user_files_find(files, path, true);
    if (handle < 0)
        return;
    Json *file = json_push(list, json_object_new_object());
    json_put_text(file, "path", path);
    file_id_write(user_files_identify(files, handle), file);
    close(handle);
}

Json *secret_files_find(const UserFiles *files, const Policy *policy, const char *home,
                        const char *cwd)
{
    g_autoptr(GPtrArray) paths = list_new();
    g_autofree char *settings = g_build_filename(home, ".config", NULL);
    const char *folders[] = {home, settings, cwd, "/"};
    Matches matches = {paths, FILES_MAX};
    EACH (const Secret, secret, policy->secrets) {
        EACH (const char, pattern, secret->paths) {
            if (g_str_has_prefix(pattern, "/proc/") ||
                user_files_match_rooted(files, pattern, home, &matches))
                continue;
            for (gsize i = 0; i < G_N_ELEMENTS(folders); i++)
                user_files_match(files, folders[i], pattern, &matches);
        }
    }

    Json *found = json_object_new_object();
    Json *list = json_put(found, "files", json_object_new_array());
    EACH (const char, path, paths)
        if (policy_secret_at(policy, path, home) && is_plausible(files, path))
            describe_file(files, path, list);
    json_put_flag(found, "cut", matches.cut);
    return found;
}
