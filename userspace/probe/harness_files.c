#include "userspace/probe/harness_files.h"

#include "correlator/base/paths.h"

#define FILES_MAX 256
#define HEAD_BYTES ((gsize)256 << 10)
#define TAIL_BYTES_MAX ((gsize)32 << 20)

static bool may_read(const Policy *policy, const char *home, const char *real)
{
    return real && !path_within(real, "/proc") && !path_within(real, "/sys") &&
           !policy_secret_at(policy, real, home);
}

Json *harness_files_read(const UserFiles *files, const Policy *policy, const char *home,
                         FileQuery query)
{
    g_autoptr(GPtrArray) paths = list_new();
    Matches matches = {paths, query.tail ? 1 : FILES_MAX};
    if (query.pattern)
        user_files_match(files, query.path, query.pattern, &matches);
    else
        g_ptr_array_add(paths, g_strdup(query.path));

    Json *found = json_object_new_object();
    Json *list = json_put(found, "files", json_object_new_array());
    EACH (const char, path, paths) {
        g_autofree char *real = user_files_real_path(files, path);
        if (!may_read(policy, home, real))
            continue;
        g_autofree char *text =
            query.tail ? user_files_read_tail(files, real, MIN(query.tail, TAIL_BYTES_MAX))
                       : user_files_read(files, real, HEAD_BYTES);
        if (!text)
            continue;

        Json *file = json_push(list, json_object_new_object());
        json_put_text(file, "path", path);
        json_put_text(file, "text", text);
    }
    json_put_flag(found, "cut", matches.cut);
    return found;
}
