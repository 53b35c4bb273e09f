#include "userspace/cli/policy_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "correlator/policy/layers.h"

#define POLICY_BYTES_MAX ((gsize)1 << 20)

/* Returns what is wrong with the file, or NULL. `text` has room for one byte over `room`. */
static const char *read_policy(FILE *file, char *text, gsize room)
{
    gsize size = fread(text, 1, room + 1, file);
    if (ferror(file))
        return g_strerror(errno);
    if (size > room)
        return "it is larger than the limit of 1 MiB";
    if (strlen(text) < size)
        return "it has NUL bytes, as UTF-16 does; save it as UTF-8";
    return NULL;
}

static bool append_file(GString *all, const char *path, bool is_first, GError **error)
{
    gsize room = POLICY_BYTES_MAX - MIN(all->len, POLICY_BYTES_MAX);
    g_autofree char *text = g_malloc0(room + 2);
    FILE *file = fopen(path, "re");
    const char *problem = file ? read_policy(file, text, room) : g_strerror(errno);
    g_clear_pointer(&file, fclose);
    if (problem)
        return fail(error, "can't read the policy %s: %s", path, problem);
    layers_append(all, is_first ? NULL : path, text);
    return true;
}

/* A link that leads nowhere is a mistake, and does not mean that there is no policy. */
static bool is_absent(const char *path)
{
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT;
}

char *policy_folder_of(const char *path)
{
    return g_strconcat(path ?: SYSTEM_POLICY, ".d", NULL);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *policy_list_folder(const char *path, GError **error)
{
    g_autofree char *folder = policy_folder_of(path);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, &failure);
    if (failure && !is_absent(folder)) {
        fail(error, "can't read the policy: %s", failure->message);
        return NULL;
    }

    GPtrArray *paths = list_new();
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (*name != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, by_name);
    return paths;
}

bool policy_is_layer(const char *path)
{
    return g_str_has_suffix(path, ".policy");
}

Policy *policy_load(const char *path, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    g_autofree char *folder = policy_folder_of(path);
    bool has_none = is_absent(path ?: SYSTEM_POLICY) && (!path || !is_absent(folder));
    if (!has_none && !append_file(all, path ?: SYSTEM_POLICY, true, error))
        return NULL;

    g_autoptr(GPtrArray) further = policy_list_folder(path, error);
    if (!further)
        return NULL;
    EACH (const char, each, further)
        if (policy_is_layer(each) && !append_file(all, each, false, error))
            return NULL;
    return policy_new(all->str, path ?: SYSTEM_POLICY, error);
}
