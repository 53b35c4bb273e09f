#include "userspace/undo/stashes.h"

static bool is_uncommitted(const Version *version)
{
    return version && version->place == PLACE_IN_TREE && !version_is_folder(version) &&
           !version->is_clean;
}

void stashes_follow(GHashTable *stashed, const GPtrArray *changes)
{
    bool has_pushed = false, has_popped_users = false;
    EACH (const Change, change, changes) {
        if (!g_str_has_suffix(change->path, "/.git/logs/refs/stash"))
            continue;
        gint64 before = change->before ? change->before->size : 0;
        gint64 after = change->after ? change->after->size : 0;
        has_pushed |= after > before;
        has_popped_users |= after < before && change->before && change->before->is_users;
    }

    EACH (const Change, change, changes) {
        if (is_uncommitted(change->after)) {
            bool is_back = g_hash_table_remove(stashed, change->path);
            change->after->is_users |= is_back || has_popped_users;
        } else if (has_pushed && change->before && change->before->is_work) {
            g_hash_table_add(stashed, g_strdup(change->path));
        }
    }
}
