#include "userspace/probe/memory_files.h"

#include "correlator/base/paths.h"

static char *read_text(const TextProbe *probe, const char *path, const char *real)
{
    if (!path_matches_any(path, probe->policy->places.memory, probe->home) ||
        !text_probe_may_reveal(probe, real))
        return NULL;
    return user_files_read(probe->files, real, MEMORY_FILE_BYTES_MAX + 1);
}

static void add_file(const TextProbe *probe, const char *path, FileList *list)
{
    g_autofree char *real = user_files_real_path(probe->files, path);
    g_autofree char *text = read_text(probe, path, real);
    file_list_add(list, path, real ?: path, text ?: "");
}

FileList *memory_file_read(const TextProbe *probe, const char *path)
{
    FileList *list = file_list_new();
    add_file(probe, path, list);
    return list;
}

static void match_in(const TextProbe *probe, const char *folder, Matches *matches)
{
    EACH (const char, pattern, probe->policy->places.memory)
        if (!user_files_match_rooted(probe->files, pattern, probe->home, matches))
            user_files_match(probe->files, folder, pattern, matches);
}

static char *fill_in(const TextProbe *probe, const char *folder, const char *cwd)
{
    g_autofree char *slug = g_strcanon(g_strdup(cwd), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    g_autoptr(GString) filled = g_string_new(folder);
    g_string_replace(filled, "{slug}", slug, 1);
    g_string_replace(filled, "{name}", path_leaf(cwd), 1);
    return path_resolve(filled->str, cwd, probe->home);
}

FileList *memory_files_find(const TextProbe *probe, const char *cwd, const char *const *folders)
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

    FileList *found = file_list_new();
    EACH (const char, path, paths)
        add_file(probe, path, found);
    found->cut = matches.cut;
    return found;
}
