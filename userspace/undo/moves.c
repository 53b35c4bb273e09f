#include "userspace/undo/moves.h"

#include <git2/sys/hashsig.h>

#include "correlator/base/paths.h"

/* In percent, as for git's own search for renames. */
#define SIMILARITY_MIN 50
#define EMPTY_ARCHIVE_BYTES_MAX 32
#define COMPARED_FILES_MAX 256
#define COMPARED_BYTES_MAX ((gint64)256 << 10)

/* The changes that left a file, by each thing that a moved file can be known by. */
typedef struct {
    const Surveyor *around;
    GHashTable *by_size;   /* → an array of Change */
    GHashTable *by_name;   /* of new files: the last part of the path → an array of Change */
    GHashTable *by_origin; /* of new files: the path that it has when unpacked → Change */
    GPtrArray *created;    /* the first small new files */
    GHashTable *taken;     /* a set of each Change that is exactly some file that has left */
    GPtrArray *signatures; /* one for each of those, once it is needed; it may be NULL */
} Arrivals;

static void arrivals_clear(Arrivals *self)
{
    g_hash_table_unref(self->by_size);
    g_hash_table_unref(self->by_name);
    g_hash_table_unref(self->by_origin);
    g_ptr_array_unref(self->created);
    g_hash_table_unref(self->taken);
    g_ptr_array_unref(self->signatures);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arrivals, arrivals_clear)

static void file_under(GHashTable *table, const void *key, Change *change)
{
    if (!g_hash_table_contains(table, key))
        g_hash_table_insert(table, (void *)key, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(table, key), change);
}

static char *unpacked_path(const char *path)
{
    const char *dot = strrchr(path, '.');
    bool is_packed = dot && is_one_of(dot, ".gz .bz2 .xz .zst .lz4 .br .gpg .age");
    return is_packed ? g_strndup(path, dot - path) : g_strdup(path);
}

static void add_arrival(Arrivals *self, Change *change)
{
    file_under(self->by_size, GSIZE_TO_POINTER(change->after->size), change);
    if (change->before || change->after->place != PLACE_IN_TREE)
        return;

    file_under(self->by_name, path_leaf(change->path), change);
    g_hash_table_insert(self->by_origin, unpacked_path(change->path), change);
    if (change->after->size <= COMPARED_BYTES_MAX && self->created->len < COMPARED_FILES_MAX)
        g_ptr_array_add(self->created, change);
}

static Change *find_same(const Arrivals *self, const Change *gone)
{
    const Version *version = gone->before;
    const GPtrArray *alike = g_hash_table_lookup(self->by_size, GSIZE_TO_POINTER(version->size));
    for (guint i = 0; alike && i < alike->len; i++) {
        Change *change = alike->pdata[i];
        if (change == gone)
            continue;
        if (versions_are_one_file(version, change->after))
            return change;
        if (version_has_id(version) && !version_has_id(change->after))
            version_hash(change->after, self->around->files, change->path);
        if (version_has_id(version) && git_oid_equal(&version->id, &change->after->id))
            return change;
    }
    return NULL;
}

/* A formatter may change every line, but not the file's name, nor its size by much. */
static Change *find_namesake(const Arrivals *self, const Change *gone)
{
    const GPtrArray *named = g_hash_table_lookup(self->by_name, path_leaf(gone->path));
    for (guint i = 0; named && i < named->len; i++) {
        Change *change = named->pdata[i];
        if (ABS(change->after->size - gone->before->size) <= gone->before->size / 3)
            return change;
    }
    return NULL;
}

/* Takes over `content`, which may be NULL. */
static git_hashsig *signature_of(GBytes *content)
{
    g_autoptr(GBytes) owned = content;
    git_hashsig *signature = NULL;
    if (owned && g_bytes_get_size(owned) > 0)
        git_hashsig_create(&signature, g_bytes_get_data(owned, NULL), g_bytes_get_size(owned),
                           GIT_HASHSIG_IGNORE_WHITESPACE | GIT_HASHSIG_ALLOW_SMALL_FILES);
    return signature;
}

static Change *find_similar(Arrivals *self, const Change *gone)
{
    if (self->created->len == 0 || gone->before->size > COMPARED_BYTES_MAX)
        return NULL;
    git_hashsig *wanted = signature_of(surveyor_read_earlier(self->around, gone));
    Change *found = NULL;
    for (guint i = 0; wanted && !found && i < self->created->len; i++) {
        Change *change = self->created->pdata[i];
        if (i == self->signatures->len)
            g_ptr_array_add(
                self->signatures,
                signature_of(version_read(change->after, self->around->files, change->path)));
        const git_hashsig *signature = self->signatures->pdata[i];
        if (signature && git_hashsig_compare(wanted, signature) >= SIMILARITY_MIN)
            found = change;
    }
    git_hashsig_free(wanted);
    return found;
}

static Change *find_new_place(Arrivals *self, const Change *gone)
{
    Change *found = find_same(self, gone);
    if (found || gone->after || !gone->before->is_work)
        return found;
    g_autofree char *unpacked = unpacked_path(gone->path);
    found = g_hash_table_lookup(self->by_origin, unpacked);
    bool is_packed = found && !streq(found->path, unpacked);
    if (is_packed && found->after->size <= EMPTY_ARCHIVE_BYTES_MAX &&
        found->after->size < gone->before->size)
        return NULL;
    found = found ?: find_namesake(self, gone);
    found = found ?: find_similar(self, gone);
    return g_hash_table_contains(self->taken, found) ? NULL : found;
}

void moves_note(const Surveyor *around, const JournalStep *step)
{
    GDestroyNotify free_list = (GDestroyNotify)g_ptr_array_unref;
    g_auto(Arrivals) arrivals = {around,
                                 g_hash_table_new_full(NULL, NULL, NULL, free_list),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_list),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                 g_ptr_array_new(),
                                 g_hash_table_new(NULL, NULL),
                                 g_ptr_array_new_with_free_func((GDestroyNotify)git_hashsig_free)};
    bool takes_history = false;
    EACH (Change, change, step->changes) {
        takes_history |= !change->after && g_str_has_suffix(change->path, "/.git/HEAD");
        if (change->after && !version_is_folder(change->after))
            add_arrival(&arrivals, change);
    }

    /* Of two files that were moved to one name, only one is there, however alike they were. */
    EACH (const Change, change, step->changes)
        if (change->before && change->before->is_work && !change->after)
            g_hash_table_add(arrivals.taken, find_same(&arrivals, change));

    EACH (const Change, change, step->changes) {
        Version *before = change->before;
        if (!before || version_is_folder(before) || !(before->is_work || takes_history))
            continue;
        const Change *arrival = find_new_place(&arrivals, change);
        before->has_moved = arrival != NULL;

        /* A backup that `sed -i.bak` leaves beside the edited file is the agent's own. */
        const Version *after = change->after;
        bool is_backup = after && S_ISREG(after->mode) && after->size > 1 && !after->is_clean;
        if (arrival && before->is_work && !is_backup)
            arrival->after->is_users = arrival->after->was_work_elsewhere = true;
    }
}
