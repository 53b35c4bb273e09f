#include "userspace/undo/checkout.h"

#include <fcntl.h>

#include "correlator/base/paths.h"
#include "userspace/probe/repository.h"
#include "userspace/undo/files.h"
#include "userspace/undo/index.h"

#define ATTRIBUTES_BYTES_MAX ((gsize)1 << 20)
#define NANOSECONDS_IN_SECOND 1000000000
/* A file that is larger than this is taken to have changed if its times have. */
#define HASHED_BYTES_MAX ((gint64)64 << 20)

struct Checkout {
    const UserFiles *files;
    char *top, *git_folder;
    git_repository *repository; /* or NULL */
    git_index *index;           /* or NULL */
    Version *index_file;        /* or NULL */
    git_oid head;
    GHashTable *staged; /* its path → Staged */
    GPtrArray *unstaged;
    bool converts; /* a clean file may differ from its blob, by its line ends or a filter */
};

void checkouts_prepare(const char *home)
{
    /* These extensions change nothing that is read here. */
    const char *extensions[] = {"worktreeconfig", "partialclone", "preciousobjects"};
    g_autofree char *settings = g_build_filename(home, ".config/git", NULL);
    git_libgit2_init();
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, G_N_ELEMENTS(extensions));
    git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, GIT_CONFIG_LEVEL_GLOBAL, home);
    git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, GIT_CONFIG_LEVEL_XDG, settings);
}

/* libgit2 opens a repository by its path, which in a container may be another folder's here. */
git_repository *checkout_open_repository(const UserFiles *files, const char *top)
{
    g_auto(Descriptor) theirs = open_without_links(files, top, O_PATH);
    g_auto(Descriptor) ours = open(top, O_PATH | O_CLOEXEC);
    git_repository *repository = NULL;
    if (files_are_same(theirs, ours))
        git_repository_open_ext(&repository, top, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL);
    return repository;
}

static void staged_free(void *staged)
{
    g_free(((Staged *)staged)->path);
    g_free(staged);
}

static GHashTable *staged_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, staged_free);
}

Checkout *checkout_new(const UserFiles *files, const char *top)
{
    Checkout *self = g_new(Checkout, 1);
    *self = (Checkout){files,
                       g_strdup(top),
                       repository_own_folder(files, top),
                       checkout_open_repository(files, top),
                       .staged = staged_table_new(),
                       .unstaged = g_ptr_array_new_with_free_func(staged_free)};
    checkout_refresh(self);
    return self;
}

void checkout_free(Checkout *self)
{
    git_index_free(self->index);
    git_repository_free(self->repository);
    version_unref(self->index_file);
    g_hash_table_unref(self->staged);
    g_ptr_array_unref(self->unstaged);
    g_free(self->top);
    g_free(self->git_folder);
    g_free(self);
}

const char *checkout_top(const Checkout *self)
{
    return self->top;
}

bool checkout_has_remote(const Checkout *self)
{
    git_strarray remotes;
    if (!self->repository || git_remote_list(&remotes, self->repository) < 0)
        return true;
    bool has_one = remotes.count > 0;
    git_strarray_dispose(&remotes);
    return has_one;
}

guint32 checkout_index_checksum(const Checkout *self, int file)
{
    struct stat status;
    bool is_own = self && self->index_file && fstat(file, &status) == 0 &&
                  version_is_current(self->index_file, &status);
    return is_own ? self->index_file->entries : index_checksum_of_file(file);
}

static bool attributes_convert(const Checkout *self, const char *folder, const char *name)
{
    static const char *const signs[] = {"filter=", "text", "eol=", "ident", "encoding=", "crlf"};
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = user_files_read(self->files, path, ATTRIBUTES_BYTES_MAX);
    for (gsize i = 0; text && i < G_N_ELEMENTS(signs); i++)
        if (strstr(text, signs[i]))
            return true;
    return false;
}

static bool may_convert(const Checkout *self)
{
    git_config *settings;
    if (!self->repository || git_repository_config_snapshot(&settings, self->repository) < 0)
        return true;
    const char *value;
    bool converts =
        (git_config_get_string(&value, settings, "core.autocrlf") == 0 && !streq(value, "false")) ||
        git_config_get_string(&value, settings, "core.attributesfile") == 0;
    git_config_free(settings);

    for (size_t i = 0; !converts && i < git_index_entrycount(self->index); i++) {
        const char *path = git_index_get_byindex(self->index, i)->path;
        converts =
            streq(path_leaf(path), ".gitattributes") && attributes_convert(self, self->top, path);
    }
    return converts || attributes_convert(self, self->git_folder, "info/attributes");
}

/* Some builds of git record whole seconds only. */
static bool is_same_time(git_index_time recorded, gint64 time)
{
    return recorded.seconds == time / NANOSECONDS_IN_SECOND &&
           (recorded.nanoseconds == 0 || recorded.nanoseconds == time % NANOSECONDS_IN_SECOND);
}

static bool has_recorded_status(const git_index_entry *entry, const Version *version)
{
    return entry->file_size == (guint32)version->size && entry->ino == (guint32)version->inode &&
           is_same_time(entry->mtime, version->written) &&
           is_same_time(entry->ctime, version->changed) && git_index_entry_stage(entry) == 0 &&
           !(entry->flags_extended & GIT_INDEX_ENTRY_INTENT_TO_ADD);
}

/* `committed` is NULL for a new file. */
static void add_staged(Checkout *self, const git_index_entry *entry, const git_oid *committed)
{
    Staged *staged = g_new(Staged, 1);
    *staged = (Staged){g_strdup(entry->path), entry->id};
    g_hash_table_replace(self->staged, staged->path, staged);
    if (git_index_entry_stage(entry) != 0 || !S_ISREG(entry->mode) ||
        (entry->flags_extended & (GIT_INDEX_ENTRY_INTENT_TO_ADD | GIT_INDEX_ENTRY_SKIP_WORKTREE)))
        return;

    /* A file that is as it was staged need not be read. */
    g_autofree char *path = g_build_filename(self->top, entry->path, NULL);
    g_autoptr(Version) file = version_of_path(self->files, path, -1);
    if (file && committed && !has_recorded_status(entry, file) && file->size <= HASHED_BYTES_MAX)
        version_hash(file, self->files, path);
    staged->was_only_in_index = !file || (committed && git_oid_equal(&file->id, committed));
}

/* Notes the index's entries that the tree lacks. Both are in the same order, from `*next` on. */
static void compare_with_tree(Checkout *self, const git_oid *id, GString *prefix, size_t *next)
{
    git_tree *tree;
    if (git_tree_lookup(&tree, self->repository, id) < 0)
        return;
    gsize length = prefix->len;
    for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
        const git_tree_entry *committed = git_tree_entry_byindex(tree, i);
        g_string_append(g_string_truncate(prefix, length), git_tree_entry_name(committed));
        if (git_tree_entry_type(committed) == GIT_OBJECT_TREE) {
            compare_with_tree(self, git_tree_entry_id(committed), g_string_append_c(prefix, '/'),
                              next);
            continue;
        }
        const git_index_entry *entry;
        for (; (entry = git_index_get_byindex(self->index, *next)) &&
               strcmp(entry->path, prefix->str) <= 0;
             ++*next)
            if (!streq(entry->path, prefix->str))
                add_staged(self, entry, NULL);
            else if (!git_oid_equal(&entry->id, git_tree_entry_id(committed)))
                add_staged(self, entry, git_tree_entry_id(committed));
    }
    git_tree_free(tree);
}

static void find_staged(Checkout *self)
{
    if (!self->repository || !self->index)
        return;

    size_t next = 0;
    git_commit *commit;
    if (git_commit_lookup(&commit, self->repository, &self->head) == 0) {
        g_autoptr(GString) prefix = g_string_new(NULL);
        if (index_is_known_as(self->index, git_commit_tree_id(commit)))
            next = git_index_entrycount(self->index);
        else
            compare_with_tree(self, git_commit_tree_id(commit), prefix, &next);
        git_commit_free(commit);
    }
    for (; next < git_index_entrycount(self->index); next++)
        add_staged(self, git_index_get_byindex(self->index, next), NULL);
}

static gboolean take_if_unstaged(void *path, void *staged, void *data)
{
    Checkout *self = data;
    const git_index_entry *entry = self->index ? git_index_get_bypath(self->index, path, 0) : NULL;
    if (entry && git_oid_equal(&entry->id, &((Staged *)staged)->id))
        return FALSE;
    g_ptr_array_add(self->unstaged, staged);
    return TRUE;
}

const GPtrArray *checkout_unstaged(const Checkout *self)
{
    return self->unstaged;
}

/* Returns whether what it lists has changed. */
static bool refresh_index(Checkout *self)
{
    g_autofree char *path = g_build_filename(self->git_folder, "index", NULL);
    g_auto(Descriptor) file = user_files_find(self->files, path, false);
    struct stat status;
    bool exists = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    if (exists ? self->index_file && version_is_current(self->index_file, &status)
               : !self->index_file)
        return false;

    g_autoptr(Version) before = self->index_file;
    git_index_free(self->index);
    self->index = exists ? index_read(file) : NULL;
    self->index_file = exists ? version_new(&status, PLACE_GIT_INDEX) : NULL;
    if (self->index_file)
        self->index_file->entries = index_checksum(self->index);
    return !versions_match(before, self->index_file);
}

bool checkout_refresh(Checkout *self)
{
    git_oid head = {0};
    g_ptr_array_set_size(self->unstaged, 0);
    if (self->repository)
        git_reference_name_to_id(&head, self->repository, "HEAD");
    if (!refresh_index(self) && git_oid_equal(&head, &self->head))
        return false;

    self->head = head;
    self->converts = self->index && may_convert(self);
    g_autoptr(GHashTable) before = self->staged;
    g_hash_table_foreach_steal(before, take_if_unstaged, self);
    self->staged = staged_table_new();
    find_staged(self);
    return true;
}

bool checkout_is_readable(const Checkout *self)
{
    return self->index || !self->index_file;
}

bool checkout_is_understood(const Checkout *self)
{
    return self && self->repository && checkout_is_readable(self);
}

static const char *inside(const Checkout *self, const char *path)
{
    return path + strlen(self->top) + 1;
}

static const git_index_entry *find_entry(const Checkout *self, const char *path)
{
    if (!self || !self->index)
        return NULL;

    /* A file with a conflict has no entry at stage 0. */
    return git_index_get_bypath(self->index, inside(self, path), 0)
               ?: git_index_get_bypath(self->index, inside(self, path), 2);
}

bool checkout_tracks(const Checkout *self, const char *path)
{
    return find_entry(self, path) != NULL;
}

bool checkout_index_has(const Checkout *self, const char *path, const Version *version)
{
    const git_index_entry *entry = find_entry(self, path);
    return entry && git_oid_equal(&entry->id, &version->id);
}

bool checkout_tracks_any_in(const Checkout *self, const char *folder)
{
    if (!self || !self->index)
        return false;
    g_autofree char *prefix = g_strconcat(inside(self, folder), "/", NULL);
    size_t first;
    return checkout_tracks(self, folder) || git_index_find_prefix(&first, self->index, prefix) == 0;
}

bool checkout_ignores(const Checkout *self, const char *path)
{
    int is_ignored = 0;
    if (self && self->repository)
        git_ignore_path_is_ignored(&is_ignored, self->repository, inside(self, path));
    return is_ignored;
}

bool checkout_has_staged(const Checkout *self, const char *path)
{
    return self && g_hash_table_size(self->staged) > 0 &&
           g_hash_table_contains(self->staged, inside(self, path));
}

void checkout_compare(const Checkout *self, const char *path, Version *version)
{
    const git_index_entry *entry = find_entry(self, path);
    version->is_tracked = entry != NULL;
    version->is_clean = false;
    if (!entry)
        return;

    /* A file that was written in the same tick as the index may have changed again in that tick. */
    bool seems_clean = has_recorded_status(entry, version);
    if (seems_clean && version->written < self->index_file->written && !self->converts)
        version->id = entry->id;
    else if (!version_has_id(version) && version->size <= HASHED_BYTES_MAX)
        version_hash(version, self->files, path);
    version->is_clean = git_oid_equal(&version->id, &entry->id) || (seems_clean && self->converts);
    version->is_blob |= git_oid_equal(&version->id, &entry->id);
}

bool checkout_has_blob(const Checkout *self, const git_oid *id)
{
    git_odb *odb;
    if (!self || !self->repository || git_repository_odb(&odb, self->repository) < 0)
        return false;
    bool exists = git_odb_exists(odb, id);
    git_odb_free(odb);
    return exists;
}

/* git writes the next commit's message after the files, and starts no merge with changes staged. */
bool checkout_is_left_by_merge(const Checkout *self, const char *path, const Version *version)
{
    if (!self || !self->git_folder || !checkout_has_staged(self, path))
        return false;
    g_autofree char *message_path = g_build_filename(self->git_folder, "MERGE_MSG", NULL);
    g_autoptr(Version) message = version_of_path(self->files, message_path, 0);
    return message && version->written <= message->written;
}

bool checkout_has_content(const Checkout *self, const Version *version)
{
    return self && (self->converts || !self->index || checkout_has_blob(self, &version->id));
}

GBytes *checkout_read_blob(const Checkout *self, const git_oid *id)
{
    git_odb *odb;
    if (!self || !self->repository || git_repository_odb(&odb, self->repository) < 0)
        return NULL;
    GBytes *content = blob_read(odb, id);
    git_odb_free(odb);
    return content;
}
