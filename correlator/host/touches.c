#include "correlator/host/touches.h"

#include <sys/stat.h>

#define TOUCHES_MAX 200000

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
