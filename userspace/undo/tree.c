#include <sys/inotify.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/undo/files.h"
#include "userspace/undo/tree_private.h"

/* A file of this size is copied only a few times in a turn, so that a database which every call
 * writes holds few up. */
#define LARGE_BYTES ((gint64)8 << 20)
#define LARGE_COPIES_PER_TURN 3
#define WITH_LINKS_MAX 1024

Change *change_new(const char *path, Version *before, Version *after)
{
    Change *self = g_new(Change, 1);
    *self = (Change){g_strdup(path), version_ref(before), version_ref(after)};
    return self;
}

void change_free(Change *self)
{
    g_free(self->path);
    version_unref(self->before);
    version_unref(self->after);
    g_free(self);
}

static GPtrArray *changes_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
}

static GHashTable *path_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Tree *tree_new(const UserFiles *files, const Policy *policy, Vault *vault)
{
    Tree *self = g_new(Tree, 1);
    *self = (Tree){files,
                   policy,
                   vault,
                   g_ptr_array_new(),
                   g_ptr_array_new(),
                   .turn = 1,
                   .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                   .watched = g_hash_table_new(NULL, NULL),
                   .suspects = path_table_new(NULL),
                   .with_links = path_table_new(NULL),
                   .unsaved = changes_new(),
                   .work = path_table_new((GDestroyNotify)version_unref),
                   .shifted = list_new(),
                   .histories = list_new(),
                   .notes = list_new(),
                   .noted = list_new()};
    return self;
}

static void remove_root(Tree *self, guint index)
{
    Node *root = g_ptr_array_steal_index(self->roots, index);
    g_autoptr(GString) path = node_path(root);
    node_remove(self, root, path);
}

void tree_note(Tree *self, const char *format, ...)
{
    if (list_has(self->noted, format))
        return;
    list_add_once(self->noted, format, G_MAXUINT);
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(self->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

GPtrArray *tree_take_notes(Tree *self)
{
    GPtrArray *notes = self->notes;
    self->notes = list_new();
    return notes;
}

Node *node_new(Tree *tree, Node *parent, const char *name)
{
    gsize size = strlen(name) + 1;
    Node *node = g_malloc0(sizeof *node + size);
    node->parent = parent;
    memcpy(node->name, name, size);
    if (parent)
        g_hash_table_insert(parent->children, node->name, node);
    tree->node_count++;
    return node;
}

GString *node_path(const Node *node)
{
    if (!node->parent)
        return g_string_new(node->name);
    return g_string_append(g_string_append_c(node_path(node->parent), '/'), node->name);
}

const Checkout *node_checkout(const Node *node)
{
    while (node && !node->checkout)
        node = node->parent;
    return node ? node->checkout : NULL;
}

static bool needs_copy(const Version *version)
{
    return version && !S_ISDIR(version->mode) && !version->is_blob && version->held < 0;
}

void node_set_version(Tree *tree, Node *node, const char *path, Version *version)
{
    g_autoptr(Version) before = node->version;
    node->version = version;
    if (before && before->place == PLACE_GIT_OBJECT && !version && tree->changes)
        vault_count(tree->vault, before->size);
    if (needs_copy(version))
        g_ptr_array_add(tree->unsaved, change_new(path, NULL, version));

    if (tree->changes)
        g_ptr_array_add(tree->changes, change_new(path, before, version));
    else
        tree_weigh(tree, node_checkout(node), path, version);
}

void node_empty(Tree *tree, Node *node, GString *path)
{
    gsize length = path->len;
    g_autoptr(GList) children = node->children ? g_hash_table_get_values(node->children) : NULL;
    for (const GList *each = children; each; each = each->next) {
        Node *child = each->data;
        node_remove(tree, child, g_string_append(g_string_append_c(path, '/'), child->name));
        g_string_truncate(path, length);
    }
    g_clear_pointer(&node->children, g_hash_table_unref);
    g_ptr_array_remove(tree->checkouts, node->checkout);
    g_clear_pointer(&node->checkout, checkout_free);

    node_unwatch(tree, node);
}

/* A folder that has moved keeps its watch, which the node at its new place may have taken over. */
void node_unwatch(Tree *tree, Node *node)
{
    void *watch = GINT_TO_POINTER(node->watch);
    if (node->watch && g_hash_table_lookup(tree->watched, watch) == node) {
        g_hash_table_remove(tree->watched, watch);
        inotify_rm_watch(tree->inotify, node->watch);
    }
    node->watch = 0;
}

void node_remove(Tree *tree, Node *node, GString *path)
{
    node_empty(tree, node, path);
    if (node->version)
        node_set_version(tree, node, path->str, NULL);
    if (node->parent)
        g_hash_table_remove(node->parent->children, node->name);
    tree->node_count--;
    g_free(node);
}

Node *tree_find(const Tree *self, const char *path, const char **rest)
{
    Node *node = NULL;
    EACH (Node, root, self->roots)
        node = path_within(path, root->name) ? root : node;
    *rest = node ? path + strlen(node->name) : path;
    while (node && node->children && **rest == '/') {
        g_autofree char *name = g_strndup(*rest + 1, strcspn(*rest + 1, "/"));
        Node *child = g_hash_table_lookup(node->children, name);
        if (!child)
            break;
        node = child;
        *rest += 1 + strlen(name);
    }
    return node;
}

bool tree_had_history(const Tree *self, const char *path)
{
    return list_has(self->histories, path);
}

bool tree_is_whole(const Tree *self)
{
    return self->node_count < self->policy->undo.files;
}

void tree_add_root(Tree *self, const char *path, bool is_users)
{
    const char *rest;
    if (tree_find(self, path, &rest))
        return;
    for (guint i = self->roots->len; i-- > 0;)
        if (path_within(((Node *)self->roots->pdata[i])->name, path))
            remove_root(self, i);
    Node *root = node_new(self, NULL, path);
    g_ptr_array_add(self->roots, root);
    self->scans_sessions_own = !is_users;
    scan_path(self, path, true);
    self->scans_sessions_own = false;
}

void tree_suspect(Tree *self, const char *path)
{
    g_hash_table_insert(self->suspects, g_strdup(path), GINT_TO_POINTER(SUSPECT_CHANGED));
}

void tree_suspect_all(Tree *self)
{
    self->suspects_all = true;
    self->turn++;
}

static Suspicion suspicion_of(guint32 mask)
{
    if (mask & (IN_DELETE | IN_MOVED_FROM))
        return SUSPECT_REMOVED;
    bool is_new_folder = (mask & IN_CREATE) && (mask & IN_ISDIR);
    return is_new_folder || (mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) ? SUSPECT_WRITTEN
                                                                    : SUSPECT_CHANGED;
}

static void take_events(Tree *self)
{
    _Alignas(struct inotify_event) char buffer[1 << 16];
    for (ssize_t size; (size = read(self->inotify, buffer, sizeof buffer)) > 0;) {
        const struct inotify_event *event;
        for (const char *at = buffer; at < buffer + size; at += sizeof *event + event->len) {
            event = (const void *)at;
            self->suspects_all |= (event->mask & IN_Q_OVERFLOW) != 0;
            Node *folder = g_hash_table_lookup(self->watched, GINT_TO_POINTER(event->wd));
            if (!folder)
                continue;

            /* A new folder may get the inode of one that has gone, and has to be read all the same.
             */
            if (event->mask & IN_IGNORED) {
                g_hash_table_remove(self->watched, GINT_TO_POINTER(event->wd));
                folder->watch = 0;
            }
            if (self->suspects_all)
                continue;
            g_autoptr(GString) path = node_path(folder);
            if (event->len)
                g_string_append(g_string_append_c(path, '/'), event->name);

            /* An editor sets the mode of the file that it has just written. */
            if (!(event->mask & IN_ATTRIB) || !g_hash_table_contains(self->suspects, path->str))
                g_hash_table_insert(self->suspects, g_strdup(path->str),
                                    GINT_TO_POINTER(suspicion_of(event->mask)));
        }
    }
}

static void scan_each(Tree *self, GHashTable *paths)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(paths), (GCompareFunc)strcmp);
    for (const GList *each = sorted; each; each = each->next)
        scan_path(self, each->data, false);
}

GPtrArray *tree_update(Tree *self)
{
    take_events(self);
    self->changes = changes_new();
    if (!self->suspects_all && g_hash_table_size(self->suspects) == 0)
        return g_steal_pointer(&self->changes);

    EACH (Checkout, checkout, self->checkouts)
        if (checkout_refresh(checkout))
            list_add_once(self->shifted, checkout_top(checkout), G_MAXUINT);
    if (self->suspects_all) {
        EACH (const Node, root, self->roots)
            scan_path(self, root->name, true);
    } else {
        scan_each(self, self->suspects);
    }

    /* A write through one name of a file says nothing of its others. */
    if (self->changes->len > 0 && g_hash_table_size(self->with_links) <= WITH_LINKS_MAX)
        scan_each(self, self->with_links);
    g_hash_table_remove_all(self->suspects);
    self->suspects_all = false;
    return g_steal_pointer(&self->changes);
}

GPtrArray *tree_list_written(Tree *self)
{
    take_events(self);
    GPtrArray *paths = list_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->suspects);
    for (void *path, *suspicion; g_hash_table_iter_next(&each, &path, &suspicion);) {
        if (GPOINTER_TO_INT(suspicion) != SUSPECT_WRITTEN)
            continue;
        g_hash_table_iter_replace(&each, GINT_TO_POINTER(SUSPECT_CHANGED));
        if (git_place_of(path) == PLACE_IN_TREE)
            g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}

GPtrArray *tree_update_paths(Tree *self, const GPtrArray *paths)
{
    self->changes = changes_new();
    EACH (const char, path, paths)
        scan_path(self, path, false);
    return g_steal_pointer(&self->changes);
}

/* git's objects come last, since they are lost only together with .git. */
static int most_urgent_first(const void *a, const void *b)
{
    const Version *one = (*(const Change *const *)a)->after;
    const Version *other = (*(const Change *const *)b)->after;
    return (one->place == PLACE_GIT_OBJECT) - (other->place == PLACE_GIT_OBJECT)
               ?: (one->size > other->size) - (one->size < other->size);
}

static void save(Tree *self, const char *path, Version *version)
{
    const char *rest;
    Node *node = tree_find(self, path, &rest);
    if (!node || node->version != version)
        return;

    if (version->place != PLACE_GIT_OBJECT && version->size > LARGE_BYTES) {
        if ((double)version->size > self->policy->undo.file_mib * (1 << 20)) {
            tree_note(self, "files of more than %g MiB, such as %s, are not saved",
                      self->policy->undo.file_mib, path);
            return;
        }
        node->copies = node->saved_in == self->turn ? node->copies : 0;
        if (node->copies == LARGE_COPIES_PER_TURN) {
            g_ptr_array_add(self->unsaved, change_new(path, NULL, version));
            return;
        }
        node->saved_in = self->turn;
        node->copies++;
    }
    if (!version_save(version, self->files, path, self->vault) && vault_is_full(self->vault))
        tree_note(self, "there is no room for more copies, so some files are not saved");
}

void tree_save(Tree *self)
{
    g_autoptr(GPtrArray) unsaved = self->unsaved;
    self->unsaved = changes_new();
    g_ptr_array_sort(unsaved, most_urgent_first);
    EACH (const Change, each, unsaved)
        save(self, each->path, each->after);
}

const Checkout *tree_checkout_of(const Tree *self, const char *path)
{
    const char *rest;
    const Node *node = tree_find(self, path, &rest);
    return node_checkout(node && !*rest ? node->parent : node);
}

const GPtrArray *tree_checkouts(const Tree *self)
{
    return self->checkouts;
}

const Version *tree_version_of(const Tree *self, const char *path)
{
    const char *rest;
    const Node *node = tree_find(self, path, &rest);
    return node && !*rest ? node->version : NULL;
}

const Version *tree_find_twin(const Tree *self, const char *path, Version *version)
{
    const char *rest;
    const Node *node = tree_find(self, path, &rest);
    if (!node || *rest || !node->parent)
        return NULL;

    GHashTableIter each;
    g_hash_table_iter_init(&each, node->parent->children);
    for (void *sibling; g_hash_table_iter_next(&each, NULL, &sibling);) {
        const Version *other = ((Node *)sibling)->version;
        if (sibling == node || other->size != version->size || !other->is_users ||
            !version_has_id(other) || other->changed >= version->changed)
            continue;
        if (!version_has_id(version))
            version_hash(version, self->files, path);
        if (git_oid_equal(&other->id, &version->id))
            return other;
    }
    return NULL;
}

bool tree_adopt_copy(Tree *self, const char *path, const git_oid *id)
{
    const char *rest;
    const Node *node = tree_find(self, path, &rest);
    if (!node || *rest || !node->version || !git_oid_equal(&node->version->id, id))
        return false;
    node->version->is_users = node->version->was_work_elsewhere = true;
    tree_weigh(self, node_checkout(node), path, node->version);
    return true;
}

GHashTable *tree_work(const Tree *self)
{
    return self->work;
}
