/* Compares the tree with the disk, and decides what the tree leaves out. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/undo/files.h"
#include "userspace/undo/listing.h"
#include "userspace/undo/tree_private.h"

#define FOLDERS_AHEAD 64
#define DEPTH_MAX 200
/* A file's times are no finer than this, so one that is written again so soon may look unchanged.
 */
#define TICK_NANOSECONDS 20000000

/* The place at hand while the tree is walked. */
typedef struct {
    Tree *tree;
    GString *path;
    bool is_deep;
    guint depth;
} Scan;

static bool has_entry(int folder, const char *name)
{
    return faccessat(folder, name, F_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) == 0;
}

static bool has_marker(const Policy *policy, int parent, const char *name)
{
    EACH (const char, marker, policy->undo.markers) {
        g_autofree char *path = g_build_filename(name, marker, NULL);
        if (has_entry(parent, path))
            return true;
    }
    return false;
}

/* Whether a new folder holds only what a tool can make again. */
static bool is_made_again(const Scan *scan, int folder, const char *name, bool is_ignored)
{
    const Policy *policy = scan->tree->policy;
    g_autofree char *any_file = g_build_filename(name, "file", NULL);
    if (path_matches_any(any_file, policy->places.generic_output, NULL) ||
        path_matches_any(any_file, policy->places.vendored, NULL))
        return is_ignored || has_marker(policy, folder, name);
    return path_matches_any(any_file, policy->places.build_output, NULL) ||
           path_matches_any(any_file, policy->undo.skipped, NULL) ||
           has_marker(policy, folder, name);
}

/* Whether something that the tree does not have yet is left out of it. */
static bool is_left_out(const Scan *scan, int folder, const Node *parent, const char *name,
                        Version *version)
{
    const Checkout *checkout = node_checkout(parent);
    const char *path = scan->path->str;
    if (version->place != PLACE_IN_TREE)
        return g_str_has_suffix(name, ".lock") || g_str_has_prefix(name, "tmp_") ||
               streq(name, "fsmonitor--daemon");
    if (S_ISDIR(version->mode) ? checkout_tracks_any_in(checkout, path)
                               : checkout_tracks(checkout, path))
        return false;
    if (!S_ISDIR(version->mode) && path_matches_any(name, scan->tree->policy->undo.skipped, NULL))
        return true;

    version->is_ignored = parent->version->is_ignored || checkout_ignores(checkout, path);
    return S_ISDIR(version->mode) && is_made_again(scan, folder, name, version->is_ignored);
}

static bool is_full(Tree *tree)
{
    if (tree_is_whole(tree))
        return false;
    tree_note(tree, "the workspace has more than %.0f files, and the rest are not saved",
              tree->policy->undo.files);
    return true;
}

static void take_watch(Tree *tree, Node *node, int watch)
{
    node->watch = MAX(watch, 0);
    if (watch > 0)
        g_hash_table_insert(tree->watched, GINT_TO_POINTER(watch), node);
    else
        tree_note(tree, "inotify has no more watches, so the copy of a file that you edit is as "
                        "old as your last message");
}

static void follow_checkout(Scan *scan, Node *node, int folder)
{
    Tree *tree = scan->tree;
    bool has_git = node->version->place == PLACE_IN_TREE && has_entry(folder, ".git");
    if (has_git == (node->checkout != NULL))
        return;

    if (tree->changes)
        list_add_once(tree->shifted, scan->path->str, G_MAXUINT);
    g_ptr_array_remove(tree->checkouts, node->checkout);
    g_clear_pointer(&node->checkout, checkout_free);
    if (!has_git)
        return;
    node->checkout = checkout_new(tree->files, scan->path->str);
    g_ptr_array_add(tree->checkouts, node->checkout);
    if (!tree->changes && (!node->parent || !checkout_has_remote(node->checkout)))
        list_add_once(tree->histories, scan->path->str, G_MAXUINT);
    if (!checkout_is_readable(node->checkout))
        tree_note(
            tree,
            "git's index in %s has a format that can't be read, so every file there is copied",
            scan->path->str);
}

static void remove_missing_children(Scan *scan, Node *node, guint look)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, node->children);
    for (void *child; g_hash_table_iter_next(&each, NULL, &child);)
        if (((Node *)child)->look < look)
            g_ptr_array_add(missing, child);
    EACH (Node, child, missing) {
        g_autoptr(GString) path = node_path(child);
        node_remove(scan->tree, child, path);
    }
}

static void describe_file(const Scan *scan, int folder, const Node *parent, const char *name,
                          Version *version)
{
    const Checkout *checkout = node_checkout(parent);
    if (version->place == PLACE_IN_TREE)
        checkout_compare(checkout, scan->path->str, version);
    if (version->place != PLACE_GIT_INDEX)
        return;
    version->held = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    version->entries = checkout_index_checksum(checkout, version->held);
}

/* A file that was seen in the tick in which it was written is known only by its content. */
static bool may_have_changed(const Version *known, const struct stat *status)
{
    return !version_is_current(known, status) || (known->is_fresh && !S_ISDIR(known->mode));
}

/* After a failed look: whether the path may still be there, in a folder that is closed to the user.
 */
static bool is_out_of_sight(const Tree *tree, const char *path, int error)
{
    return error == EACCES &&
           GPOINTER_TO_INT(g_hash_table_lookup(tree->suspects, path)) != SUSPECT_REMOVED;
}

static void forget(Scan *scan, Node *node)
{
    if (node && node->parent) {
        node_remove(scan->tree, node, scan->path);
    } else if (node && node->version) {
        node_empty(scan->tree, node, scan->path);
        node_set_version(scan->tree, node, scan->path->str, NULL);
    }
}

/*
 * `node` is what the tree has for that entry of the folder, or NULL. A root has no `parent`.
 * Returns the entry's node if it is a folder that has to be read, else NULL.
 */
static Node *scan_entry(Scan *scan, int folder, Node *parent, Node *node, const FolderEntry *entry)
{
    Tree *tree = scan->tree;
    const char *name = entry->name;
    struct stat status = entry->status;
    if (node)
        node->look = tree->look;
    if (is_out_of_sight(tree, scan->path->str, entry->error))
        return NULL;
    if (entry->error ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode))) {
        forget(scan, node);
        return NULL;
    }

    Version *known = node ? node->version : NULL;
    bool is_new_folder =
        S_ISDIR(status.st_mode) && (!known || !version_is_current(known, &status) || !node->watch);
    if (!known || may_have_changed(known, &status)) {
        g_autoptr(Version) version = version_new(&status, git_place_of(scan->path->str));
        bool looks_the_same = known && version_is_current(known, &status);
        version->is_users = looks_the_same ? known->is_users : !tree->scans_sessions_own;
        version->is_fresh = version->place != PLACE_GIT_OBJECT &&
                            entry->taken * 1000 - version->changed < TICK_NANOSECONDS;
        version->is_ignored = known && known->is_ignored;
        if (!node && (is_full(tree) || is_left_out(scan, folder, parent, name, version)))
            return NULL;

        node = node ?: node_new(tree, parent, name);
        node->look = tree->look;
        if (known && known->inode != version->inode)
            node_unwatch(tree, node);
        if (!S_ISDIR(status.st_mode)) {
            node_empty(tree, node, scan->path);
            describe_file(scan, folder, parent, name, version);
        }
        if (S_ISREG(status.st_mode) && status.st_nlink > 1 && version->place == PLACE_IN_TREE &&
            !g_hash_table_contains(tree->with_links, scan->path->str))
            g_hash_table_add(tree->with_links, g_strdup(scan->path->str));
        node_set_version(tree, node, scan->path->str, g_steal_pointer(&version));
    }
    if (!S_ISDIR(status.st_mode) || !(scan->is_deep || is_new_folder))
        return NULL;
    node->children = node->children ?: g_hash_table_new(g_str_hash, g_str_equal);
    return node;
}

/* Returns the Node of each folder in it that has to be read. */
static GPtrArray *scan_entries(Scan *scan, int folder, Node *node, const Listing *listing)
{
    GPtrArray *folders = g_ptr_array_new();
    gsize length = scan->path->len;
    for (guint i = 0; scan->depth < DEPTH_MAX && i < listing_count(listing); i++) {
        Node *known = g_hash_table_lookup(node->children, listing_name(listing, i));
        if (known && known->version->place == PLACE_GIT_OBJECT) {
            known->look = scan->tree->look;
            continue;
        }
        FolderEntry entry = listing_entry(listing, i, folder);
        g_string_append(g_string_append_c(scan->path, '/'), entry.name);
        Node *unread = scan_entry(scan, folder, node, known, &entry);
        if (unread)
            g_ptr_array_add(folders, unread);
        g_string_truncate(scan->path, length);
    }
    return folders;
}

static Listing *begin_listing(const Tree *tree, int parent, const Node *node, const char *name)
{
    return listing_begin(parent, name, node->watch ? -1 : tree->inotify);
}

static void scan_folder(Scan scan, int parent, Node *node, const char *name, Listing *listing);

static void scan_folders(Scan scan, int parent, Node **nodes, guint count)
{
    Listing *listings[FOLDERS_AHEAD];
    for (guint i = 0; i < count; i++)
        listings[i] = begin_listing(scan.tree, parent, nodes[i], nodes[i]->name);

    gsize length = scan.path->len;
    for (guint i = 0; i < count; i++) {
        g_string_append(g_string_append_c(scan.path, '/'), nodes[i]->name);
        scan_folder(scan, parent, nodes[i], nodes[i]->name, listings[i]);
        g_string_truncate(scan.path, length);
    }
}

/* Takes over `listing`. */
static void scan_folder(Scan scan, int parent, Node *node, const char *name, Listing *listing)
{
    g_autoptr(Listing) owned = listing;
    bool is_readable = listing_await(listing);
    g_auto(Descriptor) folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (!is_readable || folder < 0)
        return;

    if (!node->watch)
        take_watch(scan.tree, node, listing_watch(listing));
    follow_checkout(&scan, node, folder);
    guint look = ++scan.tree->look;
    scan.is_deep = true;
    scan.depth++;
    g_autoptr(GPtrArray) folders = scan_entries(&scan, folder, node, listing);
    g_clear_pointer(&owned, listing_free);
    for (guint done = 0; done < folders->len; done += FOLDERS_AHEAD)
        scan_folders(scan, folder, (Node **)folders->pdata + done,
                     MIN(folders->len - done, FOLDERS_AHEAD));
    remove_missing_children(&scan, node, look);
}

void scan_path(Tree *tree, const char *path, bool is_deep)
{
    const char *rest;
    Node *nearest = tree_find(tree, path, &rest);
    if (!nearest)
        return;

    /* Of a path that the tree lacks, the first missing name is looked at, and all below it with
     * that. */
    bool is_missing = *rest && nearest->children;
    Node *parent = is_missing ? nearest : nearest->parent;
    g_autoptr(GString) place = node_path(nearest);
    if (is_missing)
        g_string_append_len(place, rest, 1 + (gssize)strcspn(rest + 1, "/"));

    g_autofree char *folder_path = g_path_get_dirname(place->str);
    g_autofree char *name = g_strdup(path_leaf(place->str));
    g_auto(Descriptor) folder = open_without_links(tree->files, folder_path, O_PATH | O_DIRECTORY);
    if (folder < 0 && is_out_of_sight(tree, place->str, errno))
        return;
    if (parent && folder >= 0 && streq(name, ".git"))
        follow_checkout(&(Scan){tree, &(GString){folder_path}}, parent, folder);

    Scan scan = {tree, place, is_deep};
    FolderEntry entry = folder_entry_read(folder, name);
    Node *unread = scan_entry(&scan, folder, parent, is_missing ? NULL : nearest, &entry);
    if (unread)
        scan_folder(scan, folder, unread, name, begin_listing(tree, folder, unread, name));
}
