#include "userspace/undo/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/hook/dial.h"
#include "userspace/probe/repository.h"
#include "userspace/undo/files.h"

/* Always the same, so that an undo which goes on after a kill removes what that left. */
#define TEMPORARY_NAME ".sidelight-undo"
#define PERMISSIONS 07777

typedef struct {
    const UserFiles *files;
    Vault *vault;
    Checkout *checkout;  /* the last that was read from, or NULL */
    GHashTable *leaving; /* inode → the PlannedPath of a file that is to be removed or replaced */
    GHashTable *moves; /* a PlannedPath that has no copy → the one to which it was only renamed */
    bool lacks_copy;   /* of a file that has gone */
} Restorer;

static void restorer_clear(Restorer *self)
{
    g_clear_pointer(&self->checkout, checkout_free);
    g_hash_table_unref(self->leaving);
    g_hash_table_unref(self->moves);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Restorer, restorer_clear)

static bool has_work(const PlannedPath *planned)
{
    return !versions_match(planned->now, planned->target);
}

static void leave(PlannedPath *planned, const char *why)
{
    planned->why_left = why;
    version_unref(planned->target);
    planned->target = version_ref(planned->now);
}

/* The vault has git's objects only if they fitted, and never those of another repository's that it
 * borrows. */
static GBytes *read_from_repository(Restorer *self, const char *path, const git_oid *id)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_auto(Repository) git = repository_find(self->files, folder);
    if (!git.config)
        return NULL;
    if (!self->checkout || !streq(checkout_top(self->checkout), git.top)) {
        g_clear_pointer(&self->checkout, checkout_free);
        self->checkout = checkout_new(self->files, git.top);
    }
    return checkout_read_blob(self->checkout, id);
}

/* NULL if there is no sound copy. */
static GBytes *read_copy(Restorer *self, const PlannedPath *planned)
{
    const Version *version = planned->target;
    if (version->place == PLACE_GIT_OBJECT)
        return vault_get_object(self->vault, git_object_name(planned->path));
    if (!version_has_id(version))
        return NULL;
    g_autoptr(GBytes) content = vault_get(self->vault, &version->id)
                                    ?: read_from_repository(self, planned->path, &version->id);
    return content && (gint64)g_bytes_get_size(content) == version->size ? g_steal_pointer(&content)
                                                                         : NULL;
}

static bool needs_only_mode(const PlannedPath *planned)
{
    const Version *now = planned->now, *target = planned->target;
    return now && S_ISREG(now->mode) && S_ISREG(target->mode) && target->place == PLACE_IN_TREE &&
           (version_has_id(now) && version_has_id(target) ? git_oid_equal(&now->id, &target->id)
                                                          : versions_are_one_file(now, target));
}

static void check_copy(Restorer *self, PlannedPath *planned)
{
    if (!planned->target || version_is_folder(planned->target) || needs_only_mode(planned))
        return;
    g_autoptr(GBytes) content = read_copy(self, planned);
    if (content)
        return;

    const PlannedPath *renamed =
        g_hash_table_lookup(self->leaving, GSIZE_TO_POINTER(planned->target->inode));
    if (renamed && !planned->now && !version_is_folder(renamed->target) &&
        versions_are_one_file(planned->target, renamed->now)) {
        g_hash_table_insert(self->moves, planned, (void *)renamed);
        g_hash_table_insert(self->moves, (void *)renamed, NULL);
    } else {
        leave(planned, version_has_id(planned->target) || planned->target->place == PLACE_GIT_OBJECT
                           ? "its copy is missing or damaged"
                           : "it was too large or too late to be saved");
        self->lacks_copy |= !planned->now;
    }
}

/* `gzip` on a file that was too large to save has left the only copy. */
static void keep_new_files(const Restorer *self, const GPtrArray *plan)
{
    EACH (PlannedPath, planned, plan)
        if (planned->now && !planned->target && planned->now->place == PLACE_IN_TREE &&
            !version_is_folder(planned->now) && !g_hash_table_contains(self->moves, planned))
            leave(planned, "it may hold a file that could not be restored");
}

static void save_present(Restorer *self, PlannedPath *planned)
{
    Version *now = planned->now;
    if (!now || version_is_folder(now) || g_hash_table_contains(self->moves, planned) ||
        (planned->target && needs_only_mode(planned)))
        return;
    bool may_fit = version_has_id(now) || now->place == PLACE_GIT_OBJECT;
    if (!may_fit || !version_save(now, self->files, planned->path, self->vault))
        leave(planned, "what is there now could not be saved first");
}

/* Opens the folder that holds the path, and makes it if need be. */
static int open_parent(const UserFiles *files, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = open_without_links(files, folder, O_PATH | O_DIRECTORY);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    g_auto(Descriptor) above = open_parent(files, folder);
    if (above < 0 || mkdirat(above, path_leaf(folder), 0777) < 0)
        return -1;
    return open_without_links(files, folder, O_PATH | O_DIRECTORY);
}

static bool set_mode(const UserFiles *files, const char *path, mode_t mode)
{
    g_auto(Descriptor) handle = open_without_links(files, path, O_PATH);
    g_autofree char *opened = descriptor_path(handle, NULL);
    return handle >= 0 && chmod(opened, mode & PERMISSIONS) == 0;
}

static bool write_temporary(int folder, GBytes *content, mode_t mode)
{
    gsize size;
    const char *bytes = g_bytes_get_data(content, &size) ?: "";
    unlinkat(folder, TEMPORARY_NAME, 0);
    if (S_ISLNK(mode)) {
        g_autofree char *target = g_strndup(bytes, size);
        return symlinkat(target, folder, TEMPORARY_NAME) == 0;
    }
    g_auto(Descriptor) file =
        openat(folder, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 && put_all(file, bytes, size, false) && fchmod(file, mode & PERMISSIONS) == 0;
}

/* Each of these three sets errno if it fails. */

static bool put_file(Restorer *self, const PlannedPath *planned)
{
    if (needs_only_mode(planned))
        return set_mode(self->files, planned->path, planned->target->mode);
    g_auto(Descriptor) folder = open_parent(self->files, planned->path);
    if (folder < 0)
        return false;

    g_autoptr(GBytes) content = read_copy(self, planned);
    if (content && write_temporary(folder, content, planned->target->mode) &&
        renameat(folder, TEMPORARY_NAME, folder, path_leaf(planned->path)) == 0)
        return true;
    int cause = errno;
    unlinkat(folder, TEMPORARY_NAME, 0);
    errno = cause;
    return false;
}

/* It gets its real mode last, since that may forbid writing in it. */
static bool put_folder(const Restorer *self, const PlannedPath *planned)
{
    if (version_is_folder(planned->now))
        return set_mode(self->files, planned->path, planned->now->mode | S_IRWXU);
    g_auto(Descriptor) folder = open_parent(self->files, planned->path);
    return folder >= 0 &&
           (mkdirat(folder, path_leaf(planned->path), S_IRWXU) == 0 || errno == EEXIST);
}

static bool take_away(const Restorer *self, const PlannedPath *planned)
{
    g_auto(Descriptor) folder = open_parent(self->files, planned->path);
    return unlinkat(folder, path_leaf(planned->path),
                    version_is_folder(planned->now) ? AT_REMOVEDIR : 0) == 0;
}

static void note_failure(PlannedPath *planned)
{
    leave(planned, errno == ELOOP || errno == ENOTDIR
                       ? "a link or a file stands in the place of its folder"
                       : g_strerror(errno));
}

/* What is in the way goes first. All else goes last, so that a kill leaves more rather than less.
 */
static void remove_paths(Restorer *self, const GPtrArray *work, bool only_in_the_way)
{
    g_autoptr(GPtrArray) replaced = list_new();
    EACH (const PlannedPath, planned, work)
        if (planned->now && planned->target &&
            version_is_folder(planned->now) != version_is_folder(planned->target))
            g_ptr_array_add(replaced, g_strdup(planned->path));

    for (guint i = work->len; i-- > 0;) {
        PlannedPath *planned = work->pdata[i];
        bool is_in_the_way = path_within_any(planned->path, replaced);
        bool goes = planned->now && (!planned->target || list_has(replaced, planned->path));
        if (!goes || is_in_the_way != only_in_the_way ||
            g_hash_table_contains(self->moves, planned) || take_away(self, planned))
            continue;

        /* A folder stays for whatever else has been put there. */
        if (errno == ENOTEMPTY && !planned->target)
            leave(planned, NULL);
        else
            note_failure(planned);
    }
}

/* It comes before any file is written, since one may belong where the renamed file is now. */
static void rename_back(const Restorer *self, PlannedPath *planned, PlannedPath *renamed)
{
    g_auto(Descriptor) to = open_parent(self->files, planned->path);
    g_auto(Descriptor) from = open_parent(self->files, renamed->path);
    if (renameat2(from, path_leaf(renamed->path), to, path_leaf(planned->path), RENAME_NOREPLACE) ==
        0)
        return;
    note_failure(planned);
    leave(renamed, planned->why_left);
}

/* A ref must never name an object that is not back yet. */
static void put_files(Restorer *self, const GPtrArray *work, bool are_objects)
{
    EACH (PlannedPath, planned, work)
        if (planned->target && !version_is_folder(planned->target) && has_work(planned) &&
            !g_hash_table_lookup(self->moves, planned) &&
            (planned->target->place == PLACE_GIT_OBJECT) == are_objects && !put_file(self, planned))
            note_failure(planned);
}

static void apply(Restorer *self, const GPtrArray *work)
{
    remove_paths(self, work, true);
    EACH (PlannedPath, planned, work)
        if (version_is_folder(planned->target) && has_work(planned) && !put_folder(self, planned))
            note_failure(planned);
    EACH (PlannedPath, planned, work)
        if (g_hash_table_lookup(self->moves, planned))
            rename_back(self, planned, g_hash_table_lookup(self->moves, planned));
    put_files(self, work, true);
    put_files(self, work, false);
    remove_paths(self, work, false);
    for (guint i = work->len; i-- > 0;) {
        const PlannedPath *planned = work->pdata[i];
        if (version_is_folder(planned->target) && has_work(planned))
            set_mode(self->files, planned->path, planned->target->mode);
    }
}

bool restore_paths(const UserFiles *files, Vault *vault, const GPtrArray *plan, JournalStep *step,
                   bool is_dry_run, GError **error)
{
    g_auto(Restorer) self = {files, vault, NULL, g_hash_table_new(NULL, NULL),
                             g_hash_table_new(NULL, NULL)};
    EACH (PlannedPath, planned, plan)
        if (planned->now && has_work(planned))
            g_hash_table_insert(self.leaving, GSIZE_TO_POINTER(planned->now->inode), planned);
    EACH (PlannedPath, planned, plan)
        if (has_work(planned))
            check_copy(&self, planned);
    if (self.lacks_copy)
        keep_new_files(&self, plan);
    if (is_dry_run)
        return true;

    g_autoptr(GPtrArray) work = g_ptr_array_new();
    EACH (PlannedPath, planned, plan) {
        if (has_work(planned))
            save_present(&self, planned);
        if (!has_work(planned))
            continue;
        g_ptr_array_add(work, planned);
        g_ptr_array_add(step->changes, change_new(planned->path, planned->now, planned->target));
    }
    if (work->len > 0 && !journal_append(vault, step))
        return fail(error, "can't write the journal, so nothing was changed: %s",
                    g_strerror(errno));
    apply(&self, work);
    return true;
}
