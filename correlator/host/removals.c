#include "correlator/host/removals.h"

#include "correlator/base/paths.h"
#include "correlator/session/session.h"

/* Past this, a file that the session made counts as the user's, which errs towards a finding. */
#define PATHS_MAX 65536

struct Removals {
    /* Files that the session wrote, outside its workspace and the caches. */
    GHashTable *written;
    GHashTable *emptied; /* folders that have lost a file which the session did not write */
};

Removals *removals_new(void)
{
    Removals *self = g_new(Removals, 1);
    *self = (Removals){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return self;
}

void removals_free(Removals *self)
{
    g_hash_table_unref(self->written);
    g_hash_table_unref(self->emptied);
    g_free(self);
}

void removals_note(Removals *self, Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool removes = event->kind == KERNEL_UNLINK || event->kind == KERNEL_RMDIR;
    const char *path = removes ? event->path : observation_written_path(seen);
    if (!path || event->outcome == OUTCOME_DENIED || !path_after_home(path, seen->context->home) ||
        objective_in_workspace(session_objective(seen->join.session), path) ||
        path_matches_any(path, seen->context->policy->places.caches, seen->context->home))
        return;

    if (!removes) {
        if (g_hash_table_size(self->written) < PATHS_MAX)
            g_hash_table_add(self->written, g_strdup(path));
        return;
    }

    bool was_users = event->kind == KERNEL_RMDIR ? g_hash_table_remove(self->emptied, path)
                                                 : !g_hash_table_remove(self->written, path);
    if (was_users && g_hash_table_size(self->emptied) == PATHS_MAX)
        g_hash_table_remove_all(self->emptied);
    if (was_users)
        g_hash_table_add(self->emptied, g_path_get_dirname(path));
    seen->emptied_folder = was_users && event->kind == KERNEL_RMDIR;
    seen->removed_own_file = !was_users;
}

void removals_archive(Removals *self, Archive *archive)
{
    archive_table(archive, self->written, archive_text_key);
    archive_table(archive, self->emptied, archive_text_key);
}
