/* Which files of a tree hold work of the user's that nothing could make again. */
#include "correlator/base/paths.h"
#include "userspace/undo/tree_private.h"

#define HASH_CHARACTERS_MIN 8

/* A bundler names its output so, as in index-B4x9kQ2a.js. */
static bool has_hash_in_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    const char *hash = suffix;
    while (hash > name && g_ascii_isalnum(hash[-1]))
        hash--;
    return is_one_of(suffix, ".js .css") && hash > name && suffix - hash >= HASH_CHARACTERS_MIN &&
           strcspn(hash, G_CSET_DIGITS) < (gsize)(suffix - hash) - 1;
}

/* Goes by the names below the root. A folder named `build` in which git tracks files has sources.
 */
static bool seems_generated(const Tree *self, const Checkout *checkout, const char *path)
{
    const char *name = path_leaf(path);
    EACH (const Node, root, self->roots) {
        gsize root_length = strlen(root->name);
        if (path_within(path, root->name) && path[root_length] == '/')
            name = path + root_length + 1;
    }
    if (path_matches_any(name, self->policy->undo.scratch, NULL))
        return true;
    if (has_hash_in_name(path_leaf(path)))
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    return path_matches_any(name, self->policy->places.generic_output, NULL) &&
           !checkout_tracks_any_in(checkout, folder);
}

static bool is_work(const Tree *self, const Checkout *checkout, const char *path,
                    const Version *version)
{
    if (!version || !version->is_users || version->place != PLACE_IN_TREE ||
        S_ISDIR(version->mode) || version->size == 0)
        return false;
    if (version->is_tracked)
        return (!version->is_clean || checkout_has_staged(checkout, path)) &&
               !checkout_is_left_by_merge(checkout, path, version);
    if (version->was_work_elsewhere)
        return true;
    if (seems_generated(self, checkout, path))
        return false;
    if (version->is_ignored)
        return path_matches_any(path, self->policy->undo.precious, NULL) ||
               policy_secret_at(self->policy, path, NULL);

    /* A compiler's output need not be ignored, and has no suffix to be known by. */
    bool seems_compiled =
        S_ISREG(version->mode) && (version->mode & S_IXUSR) && !strchr(path_leaf(path), '.');
    return !seems_compiled;
}

void tree_weigh(Tree *self, const Checkout *checkout, const char *path, Version *version)
{
    bool holds_work = is_work(self, checkout, path, version);
    if (holds_work)
        g_hash_table_insert(self->work, g_strdup(path), version_ref(version));
    else if (g_hash_table_size(self->work) > 0)
        g_hash_table_remove(self->work, path);
    if (version)
        version->is_work = holds_work;
}

static void weigh_all(Tree *self, const Node *node, GString *path, const Checkout *checkout)
{
    if (!node->children) {
        checkout_compare(checkout, path->str, node->version);
        tree_weigh(self, checkout, path->str, node->version);
        return;
    }

    gsize length = path->len;
    GHashTableIter each;
    g_hash_table_iter_init(&each, node->children);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        const Node *child = value;
        if (!child->checkout && child->version->place == PLACE_IN_TREE)
            weigh_all(self, child, g_string_append(g_string_append_c(path, '/'), name), checkout);
        g_string_truncate(path, length);
    }
}

bool tree_find_work(Tree *self, const GPtrArray *changes)
{
    bool has_news = changes->len > 0 || self->shifted->len > 0;
    EACH (const Change, change, changes)
        tree_weigh(self, tree_checkout_of(self, change->path), change->path, change->after);

    EACH (const char, top, self->shifted) {
        const char *rest;
        const Node *node = tree_find(self, top, &rest);
        g_autoptr(GString) path = g_string_new(top);
        if (node && !*rest && node->children)
            weigh_all(self, node, path, node->checkout);
    }
    g_ptr_array_set_size(self->shifted, 0);
    return has_news;
}
