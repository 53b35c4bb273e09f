#include "userspace/undo/vault.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/undo/files.h"

#define DAY_SECONDS ((gint64)24 * 60 * 60)
#define BLOCK_BYTES 4096
/* The disk keeps this much free, or a twentieth of its size if that is less. */
#define SPARE_BYTES ((gint64)1 << 30)
/* Root removes old days without the right to pass over a folder's mode. */
#define FOLDER_MODE 0777
#define COUNTER "bytes"

struct Vault {
    const Policy *policy;
    int part, today;
    _Atomic gint64 *bytes_today; /* shared with the user's other sessions */
    gint64 bytes_before;
    bool is_full;
    git_odb *written, *all;
    GArray *days; /* int: the open ones, oldest first */
};

static int open_folder(int parent, const char *name, mode_t mode)
{
    mode_t before = umask(0);
    mkdirat(parent, name, mode);
    umask(before);
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool is_roots_alone(int folder)
{
    struct stat status;
    return fstat(folder, &status) == 0 && status.st_uid == 0 && !(status.st_mode & 077);
}

static char *path_beside(const char *store)
{
    const char *name = path_leaf(store);
    return g_strdup_printf("%.*scopies-of-%s", (int)(name - store), store, name);
}

int vault_open_part(const char *store, const UserFiles *view, uid_t uid, GError **error)
{
    g_autofree char *path = path_beside(store);
    g_auto(Descriptor) top = open_folder(AT_FDCWD, path, 0700);
    if (top < 0 || !is_roots_alone(top)) {
        fail(error, "can't use %s: %s", path,
             top < 0 ? g_strerror(errno) : "it is not root's alone");
        return -1;
    }

    g_auto(Descriptor) seen = user_files_find(view, path, false);
    g_autofree char *name = g_strdup_printf("%u", uid);
    int part = open_folder(files_are_same(top, seen) ? seen : top, name, FOLDER_MODE);

    /* The user's view of it may be read-only. */
    if (part < 0 || faccessat(part, ".", W_OK, AT_EACCESS) < 0) {
        descriptor_close(&part);
        part = open_folder(top, name, FOLDER_MODE);
    }
    if (part < 0)
        fail(error, "can't use %s: %s", path, g_strerror(errno));
    return part;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    remove(path);
    return 0;
}

/* Returns false if a session still uses the day. */
static bool remove_day(int part, const char *name)
{
    g_auto(Descriptor) day = openat(part, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (day < 0 || flock(day, LOCK_EX | LOCK_NB) < 0)
        return false;
    g_autofree char *path = descriptor_path(part, name);
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return true;
}

/* A day is named by its number since 1970. */
static gint64 this_day(void)
{
    return g_get_real_time() / SECOND / DAY_SECONDS;
}

static void remove_old_days(int part, const Policy *policy)
{
    g_autoptr(GPtrArray) days = folder_list(part);
    EACH (const char, name, days)
        if ((double)(this_day() - g_ascii_strtoll(name, NULL, 10)) > policy->undo.days)
            remove_day(part, name);
}

void vault_remove_old(const char *store, const Policy *policy)
{
    g_autofree char *path = path_beside(store);
    g_auto(Descriptor) top = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (top < 0 || !is_roots_alone(top))
        return;
    g_autoptr(GPtrArray) users = folder_list(top);
    EACH (const char, user, users) {
        g_auto(Descriptor) part =
            openat(top, user, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        remove_old_days(part, policy);
    }
}

static gint64 bytes_of_day(int part, const char *name)
{
    g_autofree char *path = g_build_filename(name, COUNTER, NULL);
    g_auto(Descriptor) counter = openat(part, path, O_RDONLY | O_CLOEXEC);
    gint64 bytes = 0;
    return read(counter, &bytes, sizeof bytes) == sizeof bytes ? bytes : 0;
}

static bool map_counter(Vault *self)
{
    g_auto(Descriptor) counter = openat(self->today, COUNTER, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (counter < 0 || (errno = posix_fallocate(counter, 0, sizeof(gint64))))
        return false;
    void *mapped = mmap(NULL, sizeof(gint64), PROT_READ | PROT_WRITE, MAP_SHARED, counter, 0);
    self->bytes_today = mapped == MAP_FAILED ? NULL : mapped;
    return self->bytes_today != NULL;
}

static bool open_today(Vault *self, const char *name)
{
    self->today = open_folder(self->part, name, FOLDER_MODE);
    if (self->today < 0 || flock(self->today, LOCK_SH) < 0 || !map_counter(self))
        return false;
    g_auto(Descriptor) objects = open_folder(self->today, "objects", FOLDER_MODE);
    g_auto(Descriptor) packs = open_folder(objects, "pack", FOLDER_MODE);
    g_autofree char *path = descriptor_path(self->today, "objects");
    return packs >= 0 && git_odb_open(&self->written, path) == 0;
}

Vault *vault_new(int part, const Policy *policy, GError **error)
{
    g_autoptr(Vault) self = g_new(Vault, 1);
    *self = (Vault){policy, part, -1, .days = g_array_new(FALSE, FALSE, sizeof(int))};
    g_autofree char *today = g_strdup_printf("%" G_GINT64_FORMAT, this_day());
    remove_old_days(part, policy);
    if (!open_today(self, today)) {
        fail(error, "can't keep copies: %s", g_strerror(errno));
        return NULL;
    }

    g_autoptr(GPtrArray) days = folder_list(part);
    EACH (const char, name, days)
        self->bytes_before += streq(name, today) ? 0 : bytes_of_day(part, name);
    return g_steal_pointer(&self);
}

static void close_other_days(Vault *self)
{
    g_clear_pointer(&self->all, git_odb_free);
    for (guint i = 0; i < self->days->len; i++)
        close(g_array_index(self->days, int, i));
    g_array_set_size(self->days, 0);
}

void vault_free(Vault *self)
{
    close_other_days(self);
    git_odb_free(self->written);
    g_array_unref(self->days);
    if (self->bytes_today)
        munmap((void *)self->bytes_today, sizeof(gint64));
    descriptor_close(&self->today);
    descriptor_close(&self->part);
    g_free(self);
}

static bool fits(const Vault *self, gint64 bytes)
{
    struct statvfs disk;
    if (fstatvfs(self->today, &disk) < 0)
        return false;
    gint64 spare = MIN(SPARE_BYTES, (gint64)(disk.f_blocks * disk.f_frsize / 20));
    double used = (double)(self->bytes_before + *self->bytes_today + bytes);
    return used <= self->policy->undo.mib * (1 << 20) &&
           (gint64)(disk.f_bavail * disk.f_frsize) - bytes >= spare;
}

/* The oldest days make room, unless the copy could not fit anyway. */
static bool find_room(Vault *self, gint64 bytes)
{
    if (fits(self, bytes))
        return true;
    if (self->bytes_before == 0 ||
        (double)(*self->bytes_today + bytes) > self->policy->undo.mib * (1 << 20))
        return false;

    g_autoptr(GPtrArray) days = folder_list(self->part);
    EACH (const char, name, days) {
        gint64 held = bytes_of_day(self->part, name);
        if (remove_day(self->part, name))
            self->bytes_before = MAX(self->bytes_before - held, 0);
        if (fits(self, bytes))
            return true;
    }
    return false;
}

static bool make_room(Vault *self, gint64 bytes)
{
    self->is_full = !find_room(self, bytes);
    return !self->is_full;
}

bool vault_is_full(const Vault *self)
{
    return self->is_full;
}

void vault_count(Vault *self, gint64 bytes)
{
    *self->bytes_today += (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static char *loose_name(const git_oid *id)
{
    const char *digits = git_oid_tostr_s(id);
    return g_strdup_printf("objects/%.2s/%s", digits, digits + 2);
}

bool vault_put(Vault *self, GBytes *content, git_oid *id)
{
    gsize size;
    const void *bytes = g_bytes_get_data(content, &size) ?: "";
    git_odb_hash(id, bytes, size, GIT_OBJECT_BLOB);
    g_autofree char *name = loose_name(id);
    struct stat status;
    if (fstatat(self->today, name, &status, 0) == 0)
        return true;

    mode_t before = umask(0);
    bool is_written = make_room(self, (gint64)size) &&
                      git_odb_write(id, self->written, bytes, size, GIT_OBJECT_BLOB) == 0;
    umask(before);
    if (is_written && fstatat(self->today, name, &status, 0) == 0)
        vault_count(self, status.st_size);
    return is_written;
}

static bool copy_object(Vault *self, int file, const char *name)
{
    struct stat status;
    if (fstat(file, &status) < 0 || !make_room(self, status.st_size))
        return false;
    g_auto(Descriptor) copy = openat(self->today, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0444);
    for (off_t done = 0; done < status.st_size;)
        if (sendfile(copy, file, &done, status.st_size - done) <= 0)
            return false;
    vault_count(self, status.st_size);
    return descriptor_link(copy, self->today, name);
}

bool vault_keep_object(Vault *self, int file, const char *name)
{
    g_autofree char *path = g_build_filename("objects", name, NULL);
    if (descriptor_link(file, self->today, path) || errno == EEXIST)
        return true;

    g_autofree char *folder = g_path_get_dirname(path);
    close(open_folder(self->today, folder, FOLDER_MODE));
    return faccessat(self->today, path, F_OK, AT_EACCESS) == 0 ||
           descriptor_link(file, self->today, path) || copy_object(self, file, path);
}

bool vault_has(Vault *self, const git_oid *id)
{
    return git_odb_exists(self->written, id);
}

GBytes *vault_get(Vault *self, const git_oid *id)
{
    return blob_read(self->all ?: self->written, id);
}

/* A pack and its index each end in the SHA-1 of the rest. */
static bool has_right_checksum(GBytes *file)
{
    gsize size, length = GIT_OID_RAWSZ;
    const guint8 *bytes = g_bytes_get_data(file, &size);
    if (size < length)
        return false;
    guint8 digest[GIT_OID_RAWSZ];
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sum, bytes, (gssize)(size - length));
    g_checksum_get_digest(sum, digest, &length);
    return memcmp(digest, bytes + size - length, length) == 0;
}

static bool is_sound_loose_object(int day, const char *name)
{
    g_autofree char *digits = g_strdup_printf("%.2s%s", name, name + 3);
    g_autofree char *path = descriptor_path(day, "objects");
    git_odb *odb = NULL;
    git_odb_backend *loose;
    git_oid id;
    bool is_open = git_oid_fromstr(&id, digits) == 0 && git_odb_new(&odb) == 0 &&
                   git_odb_backend_loose(&loose, path, -1, 0, 0, 0) == 0 &&
                   git_odb_add_backend(odb, loose, 1) == 0;
    g_autoptr(GBytes) content = is_open ? blob_read(odb, &id) : NULL;
    git_odb_free(odb);
    return content != NULL;
}

GBytes *vault_get_object(Vault *self, const char *name)
{
    g_autofree char *path = g_build_filename("objects", name, NULL);
    for (guint i = 0; i < self->days->len; i++) {
        int day = g_array_index(self->days, int, i);
        g_auto(Descriptor) fd = openat(day, path, O_RDONLY | O_CLOEXEC);
        g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
        g_autoptr(GBytes) content = file ? g_mapped_file_get_bytes(file) : NULL;
        if (content && (g_str_has_prefix(name, "pack/") ? has_right_checksum(content)
                                                        : is_sound_loose_object(day, name)))
            return g_steal_pointer(&content);
    }
    return NULL;
}

void vault_open_all_days(Vault *self)
{
    close_other_days(self);
    if (git_odb_new(&self->all) < 0)
        return;
    g_autoptr(GPtrArray) days = folder_list(self->part);
    EACH (const char, name, days) {
        int day = openat(self->part, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (day < 0)
            continue;
        g_array_append_val(self->days, day);
        g_autofree char *path = descriptor_path(day, "objects");
        git_odb_add_disk_alternate(self->all, path);
    }
}

/* A harness chooses its sessions' ids, so they can't be used as names. */
static char *journal_name(const char *session)
{
    g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, session, -1);
    return g_strconcat(digits, ".jsonl", NULL);
}

bool vault_append_journal(Vault *self, const char *session, const GString *lines)
{
    g_autofree char *name = journal_name(session);
    g_auto(Descriptor) file =
        openat(self->today, name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    *self->bytes_today += (gint64)lines->len;
    return write(file, lines->str, lines->len) == (ssize_t)lines->len;
}

GString *vault_read_journal(Vault *self, const char *session)
{
    GString *lines = g_string_new(NULL);
    g_autofree char *name = journal_name(session);
    for (guint i = 0; i < self->days->len; i++) {
        g_autofree char *path = descriptor_path(g_array_index(self->days, int, i), name);
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL))
            g_string_append(lines, text);
    }
    return lines;
}
