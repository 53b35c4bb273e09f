#include "userspace/probe/memory_files.h"

#include "correlator/base/paths.h"

static char *read_text(const MemoryProbe *probe, const char *path, const char *real)
{
    if (!real || !path_matches_any(path, probe->policy->places.memory, probe->home) ||
        policy_secret_at(probe->policy, real, probe->home))
        return NULL;
    return user_files_read(probe->files, real, MEMORY_FILE_BYTES_MAX + 1);
}

Json *memory_file_read(const MemoryProbe *probe, const char *path)
{
    g_autofree char *real = user_files_real_path(probe->files, path);
    g_autofree char *text = read_text(probe, path, real);
    Json *file = json_object_new_object();
    json_put_text(file, "path", path);
    json_put_text(file, "real", real ?: path);
    json_put_text(file, "text", text ?: "");
    return file;
}

static void match_in(const MemoryProbe *probe, const char *folder, Matches *matches)
{
    EACH (const char, pattern, probe->policy->places.memory)
        if (!user_files_match_rooted(probe->files, pattern, probe->home, matches))
            user_files_match(probe->files, folder, pattern, matches);
}

static char *fill_in(const MemoryProbe *probe, const char *folder, const char *cwd)
{
    g_autofree char *slug = g_strcanon(g_strdup(cwd), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    g_autoptr(GString) filled = g_string_new(folder);
    g_string_replace(filled, "{slug}", slug, 1);
    g_string_replace(filled, "{name}", path_leaf(cwd), 1);
    return path_resolve(filled->str, cwd, probe->home);
}

Json *memory_files_find(const MemoryProbe *probe, const char *cwd, const char *const *folders)
{
    g_autoptr(GPtrArray) paths = list_new();
    Matches matches = {paths, MEMORY_FILES_MAX};
    for (const char *const *folder = folders; *folder; folder++) {
        g_autofree char *path = fill_in(probe, *folder, cwd);
        match_in(probe, path, &matches);
    }

    g_autofree char *above = g_strdup(cwd);
    for (char *slash; (slash = strrchr(above, '/')); *slash = '\0')
        match_in(probe, above, &matches);

    Json *found = json_object_new_object();
    Json *list = json_put(found, "files", json_object_new_array());
    EACH (const char, path, paths)
        json_push(list, memory_file_read(probe, path));
    json_put_flag(found, "cut", matches.cut);
    return found;
}
