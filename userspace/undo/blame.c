#include "userspace/undo/blame.h"

#include "correlator/base/paths.h"

/* A larger file counts as changed if its times have. */
#define COMPARED_BYTES_MAX ((gint64)8 << 20)
#define RESOLVED_MAX 4096

/* A path may change twice in one update, as when a folder is replaced. Returns a Change for each
 * path. */
static GPtrArray *merge_by_path(const GPtrArray *changes)
{
    GPtrArray *merged = g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const Change, change, changes) {
        Change *first = g_hash_table_lookup(by_path, change->path);
        if (first) {
            version_unref(first->after);
            first->after = version_ref(change->after);
            continue;
        }
        first = change_new(change->path, change->before, change->after);
        g_ptr_array_add(merged, first);
        g_hash_table_insert(by_path, first->path, first);
    }
    return merged;
}

static bool is_unchanged(const UserFiles *files, const Change *change)
{
    Version *after = change->after;

    /* An index that lists the same may have come to name tree objects that the call made. */
    if (after && after->place == PLACE_GIT_INDEX && change->before &&
        after->size != change->before->size)
        return false;
    if (version_has_id(change->before) && after && !version_has_id(after) &&
        after->size == change->before->size && after->size <= COMPARED_BYTES_MAX)
        version_hash(after, files, change->path);
    return versions_match(change->before, after);
}

/* Renaming a folder changes all that is in it. The sensor's paths are valid UTF-8, and a file's
 * need not be. */
static JournalStep *find_toucher(GHashTable *touches, const char *path)
{
    g_autofree char *place = g_utf8_make_valid(path, -1);
    for (char *slash; (slash = strrchr(place, '/')); *slash = '\0') {
        JournalStep *step = g_hash_table_lookup(touches, place);
        if (step)
            return step;
    }
    return NULL;
}

/* The tracepoint back end gives a path as it was typed, with any links in it. */
static GHashTable *resolve_touches(const UserFiles *files, GHashTable *touches)
{
    GHashTable *resolved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, touches);
    void *path, *step;
    for (guint i = 0; i < RESOLVED_MAX && g_hash_table_iter_next(&each, &path, &step); i++) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *real_folder = user_files_real_start(files, folder);
        g_hash_table_insert(resolved, g_build_filename(real_folder, path_leaf(path), NULL), step);
        g_hash_table_insert(resolved, user_files_real_start(files, path), step);
    }
    return resolved;
}

/* The sensor reports neither a new folder nor a change of mode. */
static bool is_unseen_by_sensor(const Change *change)
{
    if (!change->before || !change->after)
        return version_is_folder(change->after);
    bool is_same_folder = version_is_folder(change->before) && version_is_folder(change->after);
    return is_same_folder || (versions_are_one_file(change->before, change->after) &&
                              change->before->mode != change->after->mode);
}

/* What the changes that have been blamed so far say of others. */
typedef struct {
    GHashTable *by_folder, *by_inode; /* → JournalStep */
} Traces;

static void traces_clear(Traces *self)
{
    g_hash_table_unref(self->by_folder);
    g_hash_table_unref(self->by_inode);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Traces, traces_clear)

static void take(JournalStep *step, const Change *change, Traces *traces)
{
    g_ptr_array_add(step->changes, change_new(change->path, change->before, change->after));
    if (!change->after)
        return;

    change->after->is_users = change->before && change->before->is_work;
    change->after->was_work_elsewhere = change->before && change->before->was_work_elsewhere;
    if (change->before)
        change->after->written_by_user = change->before->written_by_user;
    if (change->before && change->before->inode == change->after->inode)
        g_hash_table_insert(traces->by_inode, GSIZE_TO_POINTER(change->after->inode), step);
    g_autofree char *folder = g_strdup(change->path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (!g_hash_table_insert(traces->by_folder, g_strdup(folder), step))
            break;
    }
}

static JournalStep *guess_toucher(const Change *change, const Evidence *evidence,
                                  const Traces *traces)
{
    const Version *after = change->after;
    JournalStep *step = NULL;
    if (version_is_folder(after) && !change->before)
        step = g_hash_table_lookup(traces->by_folder, change->path);
    else if (after && change->before)
        step = g_hash_table_lookup(traces->by_inode, GSIZE_TO_POINTER(after->inode));
    return step ?: evidence->has_gaps || is_unseen_by_sensor(change) ? evidence->ending : NULL;
}

void blame_prepend_touched(GPtrArray *changes, GPtrArray *doubts, const Evidence *evidence)
{
    g_autoptr(GPtrArray) touched = g_ptr_array_new();
    EACH (const Change, doubt, doubts)
        if (find_toucher(evidence->touches, doubt->path))
            g_ptr_array_add(touched, change_new(doubt->path, doubt->before, doubt->after));
    guint later = changes->len;
    g_ptr_array_set_size(changes, (int)(later + touched->len));
    if (touched->len > 0) {
        memmove(changes->pdata + touched->len, changes->pdata, later * sizeof(void *));
        memcpy(changes->pdata, touched->pdata, touched->len * sizeof(void *));
    }
    g_ptr_array_set_size(doubts, 0);
}

void blame_changes(const UserFiles *files, const GPtrArray *changes, const Evidence *evidence)
{
    g_autoptr(GPtrArray) merged = merge_by_path(changes);
    g_autoptr(GPtrArray) unexplained = g_ptr_array_new();
    g_auto(Traces) traces = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             g_hash_table_new(NULL, NULL)};
    EACH (Change, change, merged) {
        if (is_unchanged(files, change)) {
            if (change->after) {
                change->after->is_users = change->before->is_users;
                change->after->was_work_elsewhere = change->before->was_work_elsewhere;
                change->after->written_by_user = change->before->written_by_user;
            }
            continue;
        }
        JournalStep *step = find_toucher(evidence->touches, change->path);
        if (step)
            take(step, change, &traces);
        else
            g_ptr_array_add(unexplained, change);
    }

    g_autoptr(GHashTable) resolved = NULL;
    EACH (const Change, change, unexplained) {
        JournalStep *step = guess_toucher(change, evidence, &traces);
        resolved = step || resolved ? resolved : resolve_touches(files, evidence->touches);
        step = step ?: find_toucher(resolved, change->path);
        if (step)
            take(step, change, &traces);
        else if (evidence->doubts)
            g_ptr_array_add(evidence->doubts,
                            change_new(change->path, change->before, change->after));
    }
}
