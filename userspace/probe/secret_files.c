#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/probe/host_snapshot.h"
#include "userspace/probe/procfs.h"

#define FILES_MAX 256

static void put_identity(Json *file, int fd)
{
    FileId id = procfs_identify(fd);
    json_put(file, "inode", json_object_new_uint64(id.inode));
    json_put_int(file, "device", id.device);
    json_put_int(file, "generation", id.generation);
}

Json *survey_file(const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    Json *file = json_object_new_object();
    put_identity(file, fd);
    close(fd);
    return file;
}

static void add_file(Json *files, const char *path)
{
    struct stat name;
    struct stat status;
    int handle = lstat(path, &name) == 0 ? open(path, O_PATH | O_CLOEXEC) : -1;
    /* A link to some file that everyone reads would make everyone a thief. */
    bool plausible =
        handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size > 0 &&
        (!S_ISLNK(name.st_mode) || (status.st_uid == name.st_uid && status.st_uid != 0) ||
         !(status.st_mode & S_IROTH));
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
    int fd = plausible ? open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd >= 0) {
        Json *file = json_push(files, json_object_new_object());
        json_put_text(file, "path", path);
        put_identity(file, fd);
        close(fd);
    }
    if (handle >= 0)
        close(handle);
}

/* The places where a pattern is looked for, as patterns of glob(3). */
static GPtrArray *places_of(const char *pattern, const char *home, const char *cwd)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *settings = g_build_filename(home, ".config", NULL);
    const char *roots[] = {home, settings, cwd, "/"};
    if (g_str_has_prefix(pattern, "/proc/"))
        return places;
    if (*pattern == '/' || *pattern == '~')
        g_ptr_array_add(places, path_resolve(pattern, NULL, home));
    else
        for (gsize i = 0; i < G_N_ELEMENTS(roots); i++)
            g_ptr_array_add(places, g_build_filename(roots[i], pattern, NULL));
    return places;
}

Json *survey_secrets(const Policy *policy, const char *home, const char *cwd)
{
    Json *files = json_object_new_array();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    EACH (const Secret, secret, policy->secrets) {
        EACH (const char, pattern, secret->paths) {
            g_autoptr(GPtrArray) places = places_of(pattern, home, cwd);
            EACH (const char, place, places) {
                glob_t found = {0};
                glob(place, GLOB_NOSORT, NULL, &found);
                for (gsize i = 0; i < MIN(found.gl_pathc, FILES_MAX); i++)
                    if (g_utf8_validate(found.gl_pathv[i], -1, NULL) &&
                        policy_secret_at(policy, found.gl_pathv[i], home))
                        list_add_once(paths, found.gl_pathv[i], FILES_MAX);
                globfree(&found);
            }
        }
    }
    EACH (const char, path, paths)
        add_file(files, path);
    return files;
}
