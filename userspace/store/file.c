#include "userspace/store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES_AT_ONCE (1 << 30)

static bool explain_open_failure(const char *path, bool writable, GError **error)
{
    int cause = errno;
    if (!writable && cause == ENOENT)
        return fail(error, "there is no store at %s; record a run first, or name one with --store",
                    path);

    const char *why = cause == ELOOP ? "it is a symbolic link" : g_strerror(cause);
    const char *advice =
        cause == EACCES && geteuid() != 0 ? "try sudo" : "name another file with --store";
    return fail(error, "can't %s the store %s: %s; %s", writable ? "write" : "read", path, why,
                advice);
}

static bool check_file(int fd, const char *path, bool writable, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return fail(error, "the store %s is not a file; name one with --store", path);
    if (writable && status.st_uid != geteuid())
        return fail(error,
                    "the store %s belongs to another user, who could change it; name another file "
                    "with --store",
                    path);
    return true;
}

/* The file is created here, and not by SQLite, so that other users can never read it. */
int store_file_open(const char *path, bool writable, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (writable)
        g_mkdir_with_parents(folder, 0755);

    int flags = writable ? O_RDWR | O_CREAT | O_NOFOLLOW : O_RDONLY;
    int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0600);
    if (fd < 0) {
        explain_open_failure(path, writable, error);
        return -1;
    }
    if (!check_file(fd, path, writable, error)) {
        close(fd);
        return -1;
    }
    return fd;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static __thread struct {
    bool active, has_opened_store;
    struct stat store;
} expectation;

static bool is_expected(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    if (expectation.has_opened_store)
        return !S_ISREG(status.st_mode) || status.st_uid == geteuid();

    expectation.has_opened_store = is_same_file(&status, &expectation.store);
    return expectation.has_opened_store;
}

static int open_if_expected(const char *path, int flags, int mode)
{
    int fd = open(path, flags, mode);
    if (fd < 0 || !expectation.active || is_expected(fd))
        return fd;

    close(fd);
    errno = EPERM;
    return -1;
}

void store_file_expect(int fd)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    vfs->xSetSystemCall(vfs, "open", (sqlite3_syscall_ptr)open_if_expected);
    expectation.active = true;
    expectation.has_opened_store = false;
    if (fstat(fd, &expectation.store) < 0)
        expectation.store = (struct stat){0};
}

void store_file_expect_nothing(void)
{
    expectation.active = false;
}

bool store_file_is_at(int fd, const char *path)
{
    struct stat open;
    struct stat named;
    return fstat(fd, &open) == 0 && stat(path, &named) == 0 && is_same_file(&open, &named);
}

char *store_file_log_path(const char *path)
{
    return g_strconcat(path, "-wal", NULL);
}

char *store_file_read_only_uri(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *folder = real ? g_path_get_dirname(real) : NULL;
    if (!real || (access(folder, W_OK) == 0 && access(real, W_OK) == 0))
        return NULL;

    /*
     * Without a log, the file is complete and can be read as immutable. With a log but no index
     * beside it, nobody is writing, so it can be read without locks.
     */
    g_autofree char *log = store_file_log_path(real);
    g_autofree char *index = g_strconcat(real, "-shm", NULL);
    const char *options = "mode=ro";
    if (access(log, F_OK) < 0)
        options = "mode=ro&immutable=1";
    else if (access(index, F_OK) < 0)
        options = "mode=ro&vfs=unix-none";

    g_autofree char *escaped = g_uri_escape_string(real, "/", FALSE);
    return g_strconcat("file:", escaped, "?", options, NULL);
}

static bool copy_whole(int from, int to)
{
    off_t offset = 0;
    ssize_t copied;
    while ((copied = sendfile(to, from, &offset, COPY_BYTES_AT_ONCE)) > 0)
        continue;
    return copied == 0;
}

/*
 * Clears the way for the restored copy. The log must go too: it belongs to whatever file was there,
 * and SQLite would apply it to the copy.
 */
static void move_aside(const char *path)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    bool is_occupied = access(path, F_OK) == 0;
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *name = g_strconcat(path, endings[i], NULL);
        g_autofree char *aside = g_strconcat(path, ".displaced", endings[i], NULL);
        if (is_occupied)
            rename(name, aside);
        else
            unlink(name);
    }
}

bool store_file_restore(int fd, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0755);
    move_aside(path);

    int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool copied = copy >= 0 && copy_whole(fd, copy);
    if (!copied)
        fail(error, "can't put the store %s back: %s", path, g_strerror(errno));
    if (copy >= 0)
        close(copy);
    if (copy >= 0 && !copied)
        unlink(path);
    return copied;
}
