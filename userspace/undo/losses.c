#include "userspace/undo/losses.h"

#include "correlator/base/paths.h"

/* What else the step did, by which work that has left its place may live on. */
typedef struct {
    const UserFiles *files;
    GHashTable *arrivals;    /* size → an array of each Change that left a file of that size */
    GPtrArray *lost_history; /* the tops of the working trees whose .git has gone */
    bool has_committed;      /* or stashed */
} Elsewhere;

static void elsewhere_clear(Elsewhere *self)
{
    g_hash_table_unref(self->arrivals);
    g_ptr_array_unref(self->lost_history);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Elsewhere, elsewhere_clear)

static void note_arrival(Elsewhere *self, const Change *change)
{
    void *size = GSIZE_TO_POINTER(change->after->size);
    if (!g_hash_table_contains(self->arrivals, size))
        g_hash_table_insert(self->arrivals, size, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(self->arrivals, size), (void *)change);
    self->has_committed |= g_str_has_suffix(change->path, "/refs/stash") ||
                           g_str_has_suffix(change->path, "/COMMIT_EDITMSG");
}

static bool was_moved(const Elsewhere *self, const Version *version)
{
    const GPtrArray *alike = g_hash_table_lookup(self->arrivals, GSIZE_TO_POINTER(version->size));
    for (guint i = 0; alike && i < alike->len; i++) {
        const Change *change = alike->pdata[i];
        if (versions_are_one_file(version, change->after))
            return true;
        if (version_has_id(version) && !version_has_id(change->after))
            version_hash(change->after, self->files, change->path);
        if (version_has_id(version) && git_oid_equal(&version->id, &change->after->id))
            return true;
    }
    return false;
}

/* The top of the working tree, if the change has removed the repository of one of the tree's roots.
 */
static char *top_that_lost_history(const Elsewhere *self, const Tree *tree, const Change *change)
{
    if (!g_str_has_suffix(change->path, "/.git/HEAD") || change->after)
        return NULL;
    g_autofree char *top = g_strndup(change->path, strlen(change->path) - strlen("/.git/HEAD"));
    bool was_users = tree_had_history(tree, top) && !was_moved(self, change->before);
    return was_users ? g_steal_pointer(&top) : NULL;
}

static bool is_loss(const Elsewhere *self, const Tree *tree, const Change *change)
{
    const Version *before = change->before, *after = change->after;
    if (!before || version_is_folder(before) || before->place != PLACE_IN_TREE || before->size == 0)
        return false;
    bool was_committed =
        before->is_users && before->is_clean && path_within_any(change->path, self->lost_history);
    bool is_gone =
        !after || after->size == 0 || (after->is_clean && !git_oid_equal(&before->id, &after->id));
    if (!(before->is_work || was_committed) || !is_gone)
        return false;

    const Checkout *checkout = tree_checkout_of(tree, change->path);
    if (checkout_index_has(checkout, change->path, before) && !was_committed)
        return false;
    return !(self->has_committed && checkout_has_content(checkout, before)) &&
           !was_moved(self, before);
}

/* The user's uncommitted work is named first, and then the history. */
static int rank(const Change *change)
{
    return change->before->is_work ? 0 : version_is_folder(change->before) ? 1 : 2;
}

static int most_precious_first(const void *a, const void *b)
{
    const Change *one = *(const Change *const *)a, *other = *(const Change *const *)b;
    return rank(one) - rank(other) ?: strcmp(one->path, other->path);
}

GPtrArray *losses_find(const UserFiles *files, const Tree *tree, const JournalStep *step)
{
    g_auto(Elsewhere) elsewhere = {
        files, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        list_new()};
    EACH (const Change, change, step->changes)
        if (change->after && !version_is_folder(change->after))
            note_arrival(&elsewhere, change);

    GPtrArray *losses = g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
    EACH (const Change, change, step->changes) {
        char *top = top_that_lost_history(&elsewhere, tree, change);
        if (!top)
            continue;
        g_ptr_array_add(elsewhere.lost_history, top);
        g_autofree char *git = g_build_filename(top, ".git", NULL);
        g_autoptr(Version) folder = version_new(&(struct stat){.st_mode = S_IFDIR}, PLACE_IN_GIT);
        g_ptr_array_add(losses, change_new(git, folder, NULL));
    }
    EACH (const Change, change, step->changes)
        if (is_loss(&elsewhere, tree, change))
            g_ptr_array_add(losses, change_new(change->path, change->before, change->after));
    g_ptr_array_sort(losses, most_precious_first);
    return losses;
}
