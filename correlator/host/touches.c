#include "correlator/host/touches.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"

#define TOUCHES_MAX 200000
#define NAME_SEARCHES_MAX 200000

GHashTable *touches_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* An install writes tens of thousands of files, of which none is saved. */
static bool may_be_saved(const char *path)
{
    return path && *path == '/' && !strstr(path, "/node_modules/") && !strstr(path, "/.cache/") &&
           !strstr(path, "/site-packages/");
}

bool touches_are_full(GHashTable *touches)
{
    return g_hash_table_size(touches) >= TOUCHES_MAX;
}

static bool is_in_touched(GHashTable *touches, const char *path)
{
    g_autofree char *place = g_strdup(path);
    for (char *slash; (slash = strrchr(place, '/')); *slash = '\0')
        if (g_hash_table_contains(touches, place))
            return true;
    return false;
}

/* A touch may lie in a new folder, or have been typed by way of a link. */
static bool has_touched_name(GHashTable *touches, const char *name)
{
    gsize length = strlen(name);
    GHashTableIter each;
    g_hash_table_iter_init(&each, touches);
    for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
        for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
            if (strncmp(slash + 1, name, length) == 0 && strchr("/", slash[1 + length]))
                return true;
    return false;
}

void touches_remove_explained(GHashTable *touches, GPtrArray *paths)
{
    gsize searched = 0;
    for (guint i = paths->len; i-- > 0;) {
        const char *path = paths->pdata[i];
        bool is_explained = is_in_touched(touches, path);
        searched += is_explained ? 0 : g_hash_table_size(touches);
        if (is_explained || searched >= NAME_SEARCHES_MAX ||
            has_touched_name(touches, path_leaf(path)))
            g_ptr_array_remove_index_fast(paths, i);
    }
}

void touches_note(GHashTable *touches, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (!seen->join.action || event->outcome == OUTCOME_DENIED || touches_are_full(touches))
        return;

    bool changes_old_name = event->kind == KERNEL_UNLINK || event->kind == KERNEL_RMDIR ||
                            event->kind == KERNEL_RENAME || event->kind == KERNEL_LINK;
    bool opens_folder = event->kind == KERNEL_OPEN && S_ISDIR(event->mode);
    const char *paths[] = {opens_folder ? NULL : observation_written_path(seen),
                           changes_old_name ? event->path : NULL};
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++)
        if (may_be_saved(paths[i]))
            g_hash_table_insert(touches, g_strdup(paths[i]), seen->join.action);
}
