#include "userspace/probe/user_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/probe/btrfs.h"
#include "userspace/probe/procfs.h"

#define MINOR_BITS 20
#define NAMES_READ_MAX 1000000
#define TRIES 8

static int open_inside(const UserFiles *self, const char *path, int flags)
{
    struct open_how how = {flags | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};

    /* The kernel gives up on a path with ".." in it whenever something is renamed meanwhile. */
    int fd = -1;
    errno = EAGAIN;
    for (int i = 0; i < TRIES && fd < 0 && errno == EAGAIN; i++)
        fd = (int)syscall(SYS_openat2, self->root, path, &how, sizeof how);
    return fd;
}

static bool is_own_root(int root)
{
    struct stat its;
    struct stat own;
    return fstat(root, &its) == 0 && stat("/", &own) == 0 && its.st_dev == own.st_dev &&
           its.st_ino == own.st_ino;
}

bool user_files_open(UserFiles *self, pid_t pid, GError **error)
{
    /*
     * For a process under chroot, the sensor reports paths as they are outside it, so the host's
     * root is used.
     */
    g_autofree char *shown_root = pid ? procfs_link(pid, "root") : NULL;
    if (!pid || (shown_root && !streq(shown_root, "/")))
        pid = getpid();

    g_autofree char *path = g_strdup_printf("/proc/%d/root", pid);
    *self = (UserFiles){open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    int top = self->root < 0 ? -1 : open_inside(self, "/", O_PATH);
    if (top < 0)
        return fail(error, "can't look at the files of process %d: %s", pid, g_strerror(errno));
    close(top);

    g_autofree char *mounts = procfs_entry(pid, "mountinfo", NULL);
    self->mounts = g_strconcat("\n", mounts, NULL);
    self->is_host = is_own_root(self->root);
    return true;
}

void user_files_clear(UserFiles *self)
{
    if (self->root > 0)
        close(self->root);
    g_free(self->mounts);
}

int user_files_find(const UserFiles *self, const char *path, bool follow)
{
    return open_inside(self, path, follow ? O_PATH : O_PATH | O_NOFOLLOW);
}

static char *name_of_handle(int handle)
{
    return g_strdup_printf("/proc/self/fd/%d", handle);
}

static int open_if_regular(int handle)
{
    struct stat status;
    if (fstat(handle, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return -1;
    g_autofree char *name = name_of_handle(handle);
    return open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static char *read_part(const UserFiles *self, const char *path, gsize most, bool from_end)
{
    int handle = user_files_find(self, path, true);
    if (handle < 0)
        return NULL;
    int fd = open_if_regular(handle);
    close(handle);
    if (fd < 0)
        return NULL;

    off_t start = from_end ? MAX(lseek(fd, 0, SEEK_END) - (off_t)most, 0) : 0;
    g_autofree char *bytes = g_malloc(most);
    ssize_t size = pread(fd, bytes, most, start);
    close(fd);
    return size < 0 ? NULL : g_utf8_make_valid(bytes, size);
}

char *user_files_read(const UserFiles *self, const char *path, gsize most)
{
    return read_part(self, path, most, false);
}

char *user_files_read_tail(const UserFiles *self, const char *path, gsize most)
{
    return read_part(self, path, most, true);
}

char *user_files_real_path(const UserFiles *self, const char *path)
{
    int handle = user_files_find(self, path, true);
    if (handle < 0)
        return NULL;
    g_autofree char *name = name_of_handle(handle);
    g_autofree char *real = g_file_read_link(name, NULL);
    close(handle);
    return real ? g_utf8_make_valid(real, -1) : NULL;
}

char *user_files_real_start(const UserFiles *self, const char *path)
{
    g_autofree char *start = g_strdup(path);
    for (char *end = start + strlen(start); end && end > start; end = strrchr(start, '/')) {
        *end = '\0';
        g_autofree char *real = user_files_real_path(self, start);
        if (real)
            return g_strconcat(real, path + (end - start), NULL);
    }
    return g_strdup(path);
}

char *user_files_link_target(const UserFiles *self, const char *link)
{
    char text[PATH_MAX] = "";
    int handle = user_files_find(self, link, false);
    if (handle < 0)
        return NULL;
    ssize_t length = readlinkat(handle, "", text, sizeof text - 1);
    close(handle);
    if (length <= 0 || !g_utf8_validate(text, -1, NULL))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(link);
    g_autofree char *real_folder = user_files_real_start(self, folder);
    return path_resolve(text, real_folder, NULL);
}

static Micros micros_of(struct statx_timestamp time)
{
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

FileTimes user_files_times(const UserFiles *self, const char *folder, const char *name)
{
    FileTimes absent = {FILE_ABSENT, FILE_ABSENT, FILE_ABSENT};
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int handle = user_files_find(self, path, false);
    if (handle < 0)
        return absent;

    struct statx status;
    int failed = statx(handle, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME | STATX_CTIME, &status);
    close(handle);
    if (failed)
        return absent;
    return (FileTimes){
        .born = micros_of(status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime),
        .written = micros_of(status.stx_mtime),
        .changed = micros_of(status.stx_ctime),
    };
}

static guint32 device_of_mount(const UserFiles *self, guint64 mount_id)
{
    g_autofree char *label = g_strdup_printf("\n%" G_GUINT64_FORMAT " ", mount_id);
    const char *mount = strstr(self->mounts, label);
    const char *device = mount ? strchr(mount + strlen(label), ' ') : NULL;
    return number_after(device, " ") << MINOR_BITS | number_after(device, ":");
}

/*
 * The inode's generation number. It is 0, which matches any, if the file can't be read or its file
 * system has no such numbers.
 */
static guint32 generation_of(int handle)
{
    long generation = 0;
    int fd = open_if_regular(handle);
    if (fd < 0)
        return 0;
    ioctl(fd, FS_IOC_GETVERSION, &generation);
    close(fd);
    return generation;
}

/* The device as the sensor reports it, where each btrfs subvolume counts as a device. */
static guint32 device_of(const UserFiles *self, int handle, guint64 mount_id)
{
    struct statfs system;
    struct stat status;
    if (fstatfs(handle, &system) == 0 && system.f_type == BTRFS_SUPER_MAGIC &&
        btrfs_is_described() && fstat(handle, &status) == 0)
        return major(status.st_dev) << MINOR_BITS | minor(status.st_dev);
    return device_of_mount(self, mount_id);
}

FileId user_files_identify(const UserFiles *self, int handle)
{
    g_autofree char *name = g_strdup_printf("/proc/self/fdinfo/%d", handle);
    g_autofree char *facts = NULL;
    g_file_get_contents(name, &facts, NULL, NULL);
    return (FileId){number_after(facts, "\nino:"),
                    device_of(self, handle, number_after(facts, "mnt_id:")), generation_of(handle)};
}

static void add_if_there(const UserFiles *self, const char *path, Matches *matches)
{
    int handle = g_utf8_validate(path, -1, NULL) ? user_files_find(self, path, false) : -1;
    if (handle < 0)
        return;
    close(handle);

    matches->cut |= matches->paths->len == matches->most && !list_has(matches->paths, path);
    list_add_once(matches->paths, path, matches->most);
}

static void match_names(const UserFiles *self, const char *folder, char **names, Matches *matches);

static void match_entries(const UserFiles *self, const char *folder, char **names, Matches *matches)
{
    int fd = open_inside(self, folder, O_RDONLY | O_DIRECTORY);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries)
        return;

    g_autoptr(GPatternSpec) pattern = g_pattern_spec_new(names[0]);
    for (const struct dirent *entry; !matches->cut && (entry = readdir(entries));) {
        matches->cut = ++matches->names_read > NAMES_READ_MAX;
        if (is_one_of(entry->d_name, ". ..") ||
            !g_pattern_spec_match_string(pattern, entry->d_name))
            continue;
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
        match_names(self, path, names + 1, matches);
    }
    closedir(entries);
}

/* `names` are what is left of the pattern. */
static void match_names(const UserFiles *self, const char *folder, char **names, Matches *matches)
{
    if (!names[0]) {
        add_if_there(self, folder, matches);
    } else if (strchr(names[0], '*')) {
        match_entries(self, folder, names, matches);
    } else {
        g_autofree char *path = g_build_filename(folder, names[0], NULL);
        match_names(self, path, names + 1, matches);
    }
}

void user_files_match(const UserFiles *self, const char *folder, const char *pattern,
                      Matches *matches)
{
    g_autofree char *whole = g_strconcat(pattern, g_str_has_suffix(pattern, "/") ? "*" : "", NULL);
    g_auto(GStrv) names = g_strsplit(whole, "/", -1);
    match_names(self, folder, names, matches);
}

GPtrArray *user_files_match_any(const UserFiles *self, const char *folder, const char *patterns,
                                guint most)
{
    Matches matches = {list_new(), most};
    g_auto(GStrv) each = g_strsplit(patterns, " ", -1);
    for (char **pattern = each; *pattern; pattern++)
        user_files_match(self, folder, *pattern, &matches);
    return matches.paths;
}

GPtrArray *user_files_list(const UserFiles *self, const char *folder)
{
    GPtrArray *paths = list_new();
    int fd = *folder == '/' ? open_inside(self, folder, O_RDONLY | O_DIRECTORY) : -1;
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries)
        return paths;
    for (const struct dirent *entry; paths->len < NAMES_READ_MAX && (entry = readdir(entries));)
        g_ptr_array_add(paths, g_build_filename(folder, entry->d_name, NULL));
    closedir(entries);
    return paths;
}

bool user_files_match_rooted(const UserFiles *self, const char *pattern, const char *home,
                             Matches *matches)
{
    if (*pattern == '/')
        user_files_match(self, "/", pattern + 1, matches);
    else if (*pattern == '~')
        user_files_match(self, home, pattern + 1, matches);
    return *pattern == '/' || *pattern == '~';
}
