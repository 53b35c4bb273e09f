#include "userspace/undo/version.h"

#include <fcntl.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/undo/files.h"
#include "userspace/undo/index.h"

#define HEX_DIGITS "0123456789abcdef"

static gint64 nanoseconds(struct timespec time)
{
    return time.tv_sec * (gint64)1000000000 + time.tv_nsec;
}

Version *version_new(const struct stat *status, GitPlace place)
{
    Version *self = g_rc_box_new(Version);
    *self = (Version){status->st_mode,
                      status->st_size,
                      nanoseconds(status->st_mtim),
                      nanoseconds(status->st_ctim),
                      status->st_ino,
                      place,
                      .held = -1,
                      .written_by_user = nanoseconds(status->st_mtim)};
    if (!S_ISREG(self->mode) && place != PLACE_IN_TREE)
        self->place = PLACE_IN_GIT;
    return self;
}

Version *version_ref(Version *self)
{
    return self ? g_rc_box_acquire(self) : NULL;
}

static void version_clear(void *self)
{
    descriptor_close(&((Version *)self)->held);
}

void version_unref(Version *self)
{
    if (self)
        g_rc_box_release_full(self, version_clear);
}

Version *version_of_path(const UserFiles *files, const char *path, gint64 most_bytes)
{
    g_auto(Descriptor) handle = open_without_links(files, path, O_PATH);
    struct stat status;
    if (fstat(handle, &status) < 0)
        return NULL;

    Version *self = version_new(&status, git_place_of(path));
    if (self->place == PLACE_GIT_INDEX)
        self->entries = index_checksum_of_file(handle);
    if (self->size <= most_bytes && self->place != PLACE_GIT_OBJECT)
        version_hash(self, files, path);
    return self;
}

char *git_folder_of(const char *path)
{
    const char *inside = strstr(path, "/.git/");
    if (inside)
        return g_strndup(path, inside + strlen("/.git") - path);
    return g_str_has_suffix(path, "/.git") ? g_strdup(path) : NULL;
}

const char *git_object_name(const char *path)
{
    const char *objects = g_strrstr(path, "/objects/");
    return objects ? objects + strlen("/objects/") : "";
}

/* Only objects with names of SHA-1 can be checked, so any others count as ordinary files. */
static bool names_object(const char *name)
{
    if (g_str_has_prefix(name, "pack/pack-")) {
        name += strlen("pack/pack-");
        return strspn(name, HEX_DIGITS) == GIT_OID_HEXSZ &&
               is_one_of(name + GIT_OID_HEXSZ, ".pack .idx");
    }
    return strlen(name) == GIT_OID_HEXSZ + 1 && strspn(name, HEX_DIGITS) == 2 && name[2] == '/' &&
           strspn(name + 3, HEX_DIGITS) == GIT_OID_HEXSZ - 2;
}

GitPlace git_place_of(const char *path)
{
    const char *inside = strstr(path, "/.git/");
    if (!inside)
        return g_str_has_suffix(path, "/.git") ? PLACE_IN_GIT : PLACE_IN_TREE;
    if (streq(path_leaf(path), "index") && !strstr(inside, "/refs/"))
        return PLACE_GIT_INDEX;
    return names_object(git_object_name(inside)) ? PLACE_GIT_OBJECT : PLACE_IN_GIT;
}

bool version_is_current(const Version *self, const struct stat *status)
{
    if (self->mode != status->st_mode || self->inode != status->st_ino)
        return false;
    return S_ISDIR(self->mode) ||
           (self->size == status->st_size && self->written == nanoseconds(status->st_mtim) &&
            (self->place == PLACE_GIT_OBJECT || self->changed == nanoseconds(status->st_ctim)));
}

bool versions_are_one_file(const Version *one, const Version *other)
{
    return one && other && !S_ISDIR(one->mode) && one->inode == other->inode &&
           one->size == other->size && one->written == other->written;
}

bool versions_match(const Version *one, const Version *other)
{
    if (!one || !other)
        return one == other;
    if (one->place == PLACE_GIT_OBJECT && other->place == PLACE_GIT_OBJECT)
        return true;

    /* `git status` rewrites the index without changing what it lists. */
    if (one->entries && other->entries)
        return one->entries == other->entries;
    if (one->mode != other->mode || S_ISDIR(one->mode))
        return one->mode == other->mode;
    if (version_has_id(one) && version_has_id(other))
        return git_oid_equal(&one->id, &other->id);
    return versions_are_one_file(one, other);
}

GBytes *version_read(const Version *self, const UserFiles *files, const char *path)
{
    if (self->held >= 0)
        return file_read(self->held, self->size);
    if (!S_ISREG(self->mode) && !S_ISLNK(self->mode))
        return NULL;

    g_auto(Descriptor) file =
        open_without_links(files, path, S_ISLNK(self->mode) ? O_PATH : O_RDONLY);
    char target[PATH_MAX];
    ssize_t length = S_ISLNK(self->mode) ? readlinkat(file, "", target, sizeof target) : -1;
    g_autoptr(GBytes) content =
        length >= 0 ? g_bytes_new(target, length) : file_read(file, self->size);
    struct stat status;
    if (fstat(file, &status) < 0)
        return NULL;
    g_autoptr(Version) now = version_new(&status, self->place);
    return versions_are_one_file(self, now) ? g_steal_pointer(&content) : NULL;
}

void version_hash(Version *self, const UserFiles *files, const char *path)
{
    g_autoptr(GBytes) content = version_read(self, files, path);
    if (content)
        git_odb_hash(&self->id, g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content),
                     GIT_OBJECT_BLOB);
}

bool version_save(Version *self, const UserFiles *files, const char *path, Vault *vault)
{
    if (self->place == PLACE_GIT_OBJECT) {
        g_auto(Descriptor) file = open_without_links(files, path, O_RDONLY);
        return file >= 0 && vault_keep_object(vault, file, git_object_name(path));
    }
    g_autoptr(GBytes) content = version_read(self, files, path);
    return content && vault_put(vault, content, &self->id);
}

Json *version_to_json(const Version *self)
{
    if (!self)
        return NULL;
    Json *object = json_object_new_object();
    json_put_int(object, "mode", self->mode);
    if (S_ISDIR(self->mode))
        return object;

    json_put_int(object, "size", self->size);
    json_put_int(object, "written", self->written);
    json_put_int(object, "inode", (gint64)self->inode);
    if (version_has_id(self))
        json_put_text(object, "id", git_oid_tostr_s(&self->id));
    if (self->entries)
        json_put_int(object, "entries", self->entries);
    return object;
}

Version *version_from_json(Json *object, GitPlace place)
{
    if (!object)
        return NULL;
    Version *self =
        version_new(&(struct stat){.st_mode = (mode_t)field_int(object, "mode")}, place);
    self->size = field_int(object, "size");
    self->written = field_int(object, "written");
    self->inode = (guint64)field_int(object, "inode");
    self->entries = (guint32)field_int(object, "entries");
    if (field_text(object, "id"))
        git_oid_fromstrp(&self->id, field_text(object, "id"));
    return self;
}
