#include "userspace/probe/harness_files.h"

#define FILES_MAX 256
#define HEAD_BYTES ((gsize)256 << 10)
#define TAIL_BYTES_MAX ((gsize)32 << 20)

FileList *harness_files_read(const TextProbe *probe, FileQuery query)
{
    const UserFiles *files = probe->files;
    g_autoptr(GPtrArray) paths = list_new();
    Matches matches = {paths, query.tail ? 1 : FILES_MAX};
    if (query.pattern)
        user_files_match(files, query.path, query.pattern, &matches);
    else
        g_ptr_array_add(paths, g_strdup(query.path));

    FileList *found = file_list_new();
    EACH (const char, path, paths) {
        g_autofree char *real = user_files_real_path(files, path);
        if (!text_probe_may_reveal(probe, real))
            continue;
        g_autofree char *text =
            query.tail ? user_files_read_tail(files, real, MIN(query.tail, TAIL_BYTES_MAX))
                       : user_files_read(files, real, HEAD_BYTES);
        if (text)
            file_list_add(found, path, real, text);
    }
    found->cut = matches.cut;
    return found;
}
