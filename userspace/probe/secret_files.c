#include "userspace/probe/secret_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "correlator/leak/contents.h"
#include "userspace/probe/linked_files.h"
#include "userspace/probe/secret_content.h"

#define FILES_MAX 4096
#define FILES_READ_MAX 256 /* at once; any other is looked at when it is opened */
#define CONTENT_BYTES_MAX ((gsize)256 << 10)

static bool read_status(const UserFiles *files, const char *path, bool follow, struct stat *status)
{
    int handle = user_files_find(files, path, follow);
    if (handle < 0)
        return false;
    bool known = fstat(handle, status) == 0;
    close(handle);
    return known;
}

/*
 * Ignore a link to a world-readable file of root or of another user, or every program that reads
 * that file would seem to read a secret.
 */
static bool is_plausible(const UserFiles *files, const char *path)
{
    struct stat name;
    struct stat file;
    if (!read_status(files, path, false, &name) || !read_status(files, path, true, &file) ||
        !S_ISREG(file.st_mode) || file.st_size == 0)
        return false;
    if (!S_ISLNK(name.st_mode) || !(file.st_mode & S_IROTH))
        return true;
    return file.st_uid == name.st_uid && file.st_uid != 0;
}

static void add_content(const SecretProbe *probe, const char *path, const Secret *secret,
                        Json *file)
{
    g_autofree char *text = user_files_read(probe->files, path, CONTENT_BYTES_MAX);
    if (!text)
        return;
    secret_content_describe(text, secret, probe->redaction_key, file);
    if (strlen(text) >= CONTENT_BYTES_MAX)
        json_put_flag(file, "harmless", false);

    EACH (const char, pattern, secret->settings) {
        g_autofree char *settings_path = path_resolve(pattern, NULL, probe->home);
        g_autofree char *settings = user_files_read(probe->files, settings_path, CONTENT_BYTES_MAX);
        secret_content_add_hosts(settings ?: "", file);
    }
}

static Json *describe(const SecretProbe *probe, const char *path, const char *known_name,
                      bool reads)
{
    Json *file = json_object_new_object();
    const Secret *secret = policy_secret_at(probe->policy, known_name, probe->home);
    int handle = secret ? user_files_find(probe->files, path, true) : -1;
    if (handle < 0)
        return file;

    /* The change time is read after the text, so that a change in between is noticed. */
    if (reads)
        add_content(probe, path, secret, file);
    struct stat status;
    if (reads && fstat(handle, &status) == 0)
        json_put_int(file, "changed",
                     status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000);
    json_put_text(file, "path", known_name);
    file_id_write(user_files_identify(probe->files, handle), file);
    close(handle);
    return file;
}

Json *secret_file_describe(const SecretProbe *probe, const char *path, const char *known_name)
{
    return describe(probe, path, known_name, true);
}

Json *secret_environment_describe(const SecretProbe *probe, char **environment)
{
    Json *file = json_object_new_object();
    json_put_text(file, "path", ENVIRONMENT_PATH);
    secret_content_describe_environment(environment, probe->redaction_key, file);
    return file;
}

Json *secret_files_find(const SecretProbe *probe, const char *cwd, char **environment)
{
    const UserFiles *files = probe->files;
    const Policy *policy = probe->policy;
    const char *home = probe->home;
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
            json_push(list, describe(probe, path, path, items_count(list) < FILES_READ_MAX));
    if (environment)
        json_push(list, secret_environment_describe(probe, environment));
    json_put(found, "links", linked_files_find(files, policy, home, cwd));
    json_put_flag(found, "cut", matches.cut);
    return found;
}
