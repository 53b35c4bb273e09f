#include "userspace/undo/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * libgit2 asks access() whether a file exists, and libc's answers for the real user. Here that is
 * not the user whose rights files are opened with, so this takes its place.
 */
int access(const char *name, int type)
{
    return faccessat(AT_FDCWD, name, type, AT_EACCESS);
}

void descriptor_close(Descriptor *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

char *descriptor_path(int fd, const char *name)
{
    return g_strdup_printf("/proc/self/fd/%d%s%s", fd, name ? "/" : "", name ?: "");
}

bool descriptor_link(int file, int folder, const char *name)
{
    g_autofree char *path = descriptor_path(file, NULL);
    return linkat(AT_FDCWD, path, folder, name, AT_SYMLINK_FOLLOW) == 0;
}

bool files_are_same(int one, int other)
{
    struct stat a, b;
    return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

int open_without_links(const UserFiles *files, const char *path, int flags)
{
    /* A pipe in a file's place must not block. */
    struct open_how how = {flags | O_CLOEXEC | O_NOFOLLOW | (flags & O_PATH ? 0 : O_NONBLOCK),
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, files->root, path, &how, sizeof how);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *folder_list(int folder)
{
    GPtrArray *names = list_new();
    DIR *stream = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!stream)
        return names;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    closedir(stream);
    g_ptr_array_sort(names, by_name);
    return names;
}

GBytes *file_read(int file, gsize size)
{
    g_autofree char *bytes = g_malloc(size + 1);
    for (gsize done = 0; done < size;) {
        ssize_t count = pread(file, bytes + done, size - done, (off_t)done);
        if (count <= 0)
            return NULL;
        done += count;
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

GBytes *blob_read(git_odb *odb, const git_oid *id)
{
    git_odb_object *object;
    if (git_odb_read(&object, odb, id) < 0)
        return NULL;
    return g_bytes_new_with_free_func(git_odb_object_data(object), git_odb_object_size(object),
                                      (GDestroyNotify)git_odb_object_free, object);
}
