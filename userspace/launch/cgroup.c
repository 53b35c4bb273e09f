#include "userspace/launch/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <mntent.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "correlator/base/log.h"
#include "userspace/launch/run_directory.h"

#define NAME_PREFIX "sidelight-run-"
#define OWNER_ATTRIBUTE "user.sidelight.owner"
#define FOLDER_MODE 0755
#define PATIENCE (5 * SECOND)

char *cgroup_mount(GError **error)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *folder = NULL;
    for (const struct mntent *mount; mounts && !folder && (mount = getmntent(mounts));) {
        g_autofree char *file = g_build_filename(mount->mnt_dir, "cgroup.procs", NULL);
        if (streq(mount->mnt_type, "cgroup2") && access(file, F_OK) == 0)
            folder = g_strdup(mount->mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
    if (!folder)
        fail(error, "cgroup v2 is not mounted; try: sudo mount -t cgroup2 none /sys/fs/cgroup");
    return folder;
}

static char *own_cgroup(const char *mount)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *path =
            g_str_has_prefix(*line, "0::") ? g_build_filename(mount, *line + 3, NULL) : NULL;
        if (path && !strstr(path, "/..") && g_file_test(path, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&path);
    }
    return g_strdup(mount);
}

static int open_control(const Cgroup *self, const char *name, int flags)
{
    g_autofree char *path = g_build_filename(self->path, name, NULL);
    return open(path, flags | O_CLOEXEC);
}

static bool write_control(const Cgroup *self, const char *name, char value)
{
    int fd = open_control(self, name, O_WRONLY);
    bool written = fd >= 0 && write(fd, &value, 1) == 1;
    return fd >= 0 && close(fd) == 0 && written;
}

bool cgroup_enter(const Cgroup *self)
{
    return write_control(self, "cgroup.procs", '0');
}

bool cgroup_note_owner(const Cgroup *self, uid_t uid, const char *home, GError **error)
{
    CgroupOwner owner = {uid, self->lock};
    g_strlcpy(owner.home, home, sizeof owner.home);
    gsize size = offsetof(CgroupOwner, home) + strlen(owner.home);
    return fsetxattr(self->lock, OWNER_ATTRIBUTE, &owner, size, 0) == 0 ||
           fail(error, "can't note the user on the cgroup %s: %s", self->path, g_strerror(errno));
}

bool cgroup_read_owner(const char *path, CgroupOwner *owner, GError **error)
{
    *owner = (CgroupOwner){0};
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail(error, "can't open the cgroup %s: %s", path, g_strerror(errno));

    struct stat status;
    bool is_roots =
        fstat(fd, &status) == 0 && status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH));
    ssize_t size =
        fgetxattr(fd, OWNER_ATTRIBUTE, owner, offsetof(CgroupOwner, home) + PATH_MAX - 1);
    close(fd);
    return (is_roots && size >= (ssize_t)offsetof(CgroupOwner, home)) ||
           fail(error, "%s is not the cgroup of a `sidelight run` of this version", path);
}

void cgroup_list_members(const char *path, GHashTable *pids)
{
    g_autofree char *list = g_build_filename(path, "cgroup.procs", NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(list, &text, NULL, NULL);
    for (char *at = text; at && *at; at++)
        g_hash_table_add(pids, GINT_TO_POINTER(g_ascii_strtoll(at, &at, 10)));

    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(path, name, NULL);
        if (g_file_test(below, G_FILE_TEST_IS_DIR))
            cgroup_list_members(below, pids);
    }
}

static bool is_populated(int events)
{
    char text[128] = "";
    return pread(events, text, sizeof text - 1, 0) > 0 && strstr(text, "populated 1");
}

guint cgroup_empty(const Cgroup *self)
{
    g_autofree char *list = g_build_filename(self->path, "cgroup.procs", NULL);
    g_autofree char *pids = NULL;
    guint count = 0;
    g_file_get_contents(list, &pids, NULL, NULL);
    for (const char *at = pids; at && *at; at++)
        count += *at == '\n';

    struct pollfd events = {open_control(self, "cgroup.events", O_RDONLY), POLLPRI, 0};
    Micros deadline = g_get_monotonic_time() + PATIENCE;
    while (is_populated(events.fd) && g_get_monotonic_time() < deadline &&
           write_control(self, "cgroup.kill", '1'))
        poll(&events, 1, 20);
    close(events.fd);
    return count;
}

static int remove_folder(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (type == FTW_DP)
        rmdir(path);
    return 0;
}

static guint remove_cgroup(const Cgroup *self)
{
    guint count = cgroup_empty(self);
    nftw(self->path, remove_folder, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return count;
}

static void remove_abandoned(const char *path)
{
    if (remove_cgroup(&(Cgroup){(char *)path}))
        log_message(
            "an earlier run was killed and left processes unwatched in %s; they are now ended",
            path);
}

void cgroup_remove_if_abandoned(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *prefix = g_build_filename(parent, NAME_PREFIX, NULL);
    run_directory_clear_up(prefix, FOLDER_MODE, remove_abandoned);
}

Cgroup *cgroup_create(GError **error)
{
    g_autofree char *mount = cgroup_mount(error);
    if (!mount)
        return NULL;
    g_autofree char *parent = own_cgroup(mount);
    g_autofree char *prefix = g_build_filename(parent, NAME_PREFIX, NULL);
    Cgroup made;
    if ((made.path = run_directory_create(prefix, FOLDER_MODE, remove_abandoned, &made.lock)))
        return g_memdup2(&made, sizeof made);
    fail(error, "can't make a cgroup in %s: %s; cgroup v2 must be mounted writable", parent,
         g_strerror(errno));
    return NULL;
}

void cgroup_destroy(Cgroup *self)
{
    remove_cgroup(self);
    close(self->lock);
    g_free(self->path);
    g_free(self);
}
