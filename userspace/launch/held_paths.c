#include "userspace/launch/held_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LINKS_MAX 40 /* as in the kernel */
#define PAGE_BYTES 4096
#define SHORT_PATH_BYTES 256

void held_path_clear(HeldPath *self)
{
    if (self->descriptor >= 0)
        close(self->descriptor);
}

/* Reads in pieces, since the page behind a short path may not be mapped. */
static int read_path(pid_t pid, guint64 address, char path[PATH_MAX])
{
    for (gsize have = 0; have < PATH_MAX;) {
        gsize size = MIN(have ? PATH_MAX - have : SHORT_PATH_BYTES,
                         PAGE_BYTES - (address + have) % PAGE_BYTES);
        ssize_t got =
            process_vm_readv(pid, &(struct iovec){path + have, size}, 1,
                             &(struct iovec){GSIZE_TO_POINTER(address + have), size}, 1, 0);
        if (got <= 0)
            return EFAULT;
        if (memchr(path + have, '\0', got))
            return 0;
        have += got;
    }
    return ENAMETOOLONG;
}

/* Goes on to `next`, which is the result of an open. */
static int move_to(HeldPath *self, int next)
{
    if (next < 0)
        return errno;
    held_path_clear(self);
    self->descriptor = next;
    return 0;
}

static int move_to_start(HeldPath *self, int process, int folder, const char *path)
{
    char entry[32];
    g_snprintf(entry, sizeof entry, folder == AT_FDCWD ? "cwd" : "fd/%d", folder);
    return move_to(self, openat(process, *path == '/' ? "root" : entry, O_PATH | O_CLOEXEC));
}

static int open_without_links(int folder, const char *path, guint64 flags)
{
    struct open_how how = {O_PATH | O_CLOEXEC | flags, .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, folder, path + strspn(path, "/"), &how, sizeof how);
}

/* Nearly every path has no link and no "..", and takes one call. Returns ELOOP for any other. */
static int find_at_once(HeldPath *self, const char *path, bool follows_link)
{
    if (strstr(path, "..") || g_str_has_suffix(path, "/"))
        return ELOOP;
    int error =
        move_to(self, open_without_links(self->descriptor, path, follows_link ? 0 : O_NOFOLLOW));
    if (error != ENOENT)
        return error;

    const char *slash = strrchr(path, '/');
    g_autofree char *folder = slash ? g_strndup(path, slash - path) : NULL;
    bool has_folder = folder && folder[strspn(folder, "/")];
    self->is_new = true;
    g_strlcpy(self->name, slash ? slash + 1 : path, sizeof self->name);
    return has_folder ? move_to(self, open_without_links(self->descriptor, folder, 0)) : 0;
}

static bool is_at_root(const HeldPath *self, int process)
{
    struct statx here;
    struct statx root;
    const guint wanted = STATX_INO | STATX_MNT_ID;
    return statx(self->descriptor, "", AT_EMPTY_PATH, wanted, &here) == 0 &&
           statx(process, "root", 0, wanted, &root) == 0 && here.stx_ino == root.stx_ino &&
           here.stx_mnt_id == root.stx_mnt_id;
}

static bool is_in_procfs(const HeldPath *self)
{
    struct statfs system;
    return fstatfs(self->descriptor, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Goes on by `self->name`. If that is a link to follow, its text is put before `rest` instead. */
static int take_name(HeldPath *self, int process, bool follows_link, GString *rest)
{
    const char *name = self->name;
    if (streq(name, "..") && is_at_root(self, process))
        return 0;
    if (follows_link && is_one_of(name, "self thread-self") && is_in_procfs(self))
        return move_to(self, fcntl(process, F_DUPFD_CLOEXEC, 0));

    char target[PATH_MAX];
    ssize_t length = follows_link ? readlinkat(self->descriptor, name, target, sizeof target) : -1;
    if (length <= 0)
        return move_to(self, openat(self->descriptor, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));

    /* A link such as fd/3 leads to its file, whatever its text says. */
    if (is_in_procfs(self))
        return move_to(self, openat(self->descriptor, name, O_PATH | O_CLOEXEC));
    g_string_prepend_len(rest, target, length);
    return *target == '/' ? move_to_start(self, process, AT_FDCWD, "/") : 0;
}

/* The kernel would read an absolute link, and /proc/self, as the supervisor's own. */
static int find_name_by_name(HeldPath *self, int process, const char *path, bool follows_link)
{
    g_autoptr(GString) rest = g_string_new(path);
    for (int links = 0; links <= LINKS_MAX;) {
        g_string_erase(rest, 0, (gssize)strspn(rest->str, "/"));
        gsize length = strcspn(rest->str, "/");
        if (length == 0 || length > NAME_MAX)
            return length ? ENAMETOOLONG : 0;
        g_strlcpy(self->name, rest->str, length + 1);
        g_string_erase(rest, 0, (gssize)length);

        gsize left = rest->len;
        bool is_last = strspn(rest->str, "/") == left;
        int error = take_name(self, process, follows_link || !is_last, rest);
        self->is_new = error == ENOENT && is_last;
        if (error)
            return self->is_new ? 0 : error;
        links += rest->len > left;
    }
    return ELOOP;
}

int held_path_find(HeldPath *self, pid_t pid, int process, PathArgument argument)
{
    char path[PATH_MAX];
    int error = read_path(pid, argument.address, path);
    error = error ?: move_to_start(self, process, argument.folder, path);
    if (error)
        return error;

    /* An empty path stands for the descriptor itself, if there is one. */
    if (!*path)
        return argument.folder == AT_FDCWD ? ENOENT : 0;
    error = find_at_once(self, path, argument.follows_link);
    return error == ELOOP ? find_name_by_name(self, process, path, argument.follows_link) : error;
}
