#include "userspace/launch/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/harness/harness.h"

/* Marks an empty folder that exists only to be mounted on, and that the last run removes. */
#define MOUNT_POINT_MODE 01711

typedef struct {
    char *path;
    int lock; /* shared among the runs that mount on it */
} MountPoint;

struct Stage {
    char *folder, *socket, *programs;
    GArray *points;
};

static bool fail_at(GError **error, const char *what, const char *path)
{
    return fail(error, "can't %s %s: %s", what, path, g_strerror(errno));
}

char *hook_beside_program(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    g_autofree char *folder = self ? g_path_get_dirname(self) : NULL;
    g_autofree char *hook = folder ? g_build_filename(folder, "sidelight-hook", NULL) : NULL;
    if (hook && access(hook, X_OK) < 0) {
        fail(error, "%s is missing; keep it in the same folder as sidelight", hook);
        return NULL;
    }
    return g_steal_pointer(&hook);
}

static bool write_file(const char *path, const char *bytes, gssize size, int mode, GError **error)
{
    return g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, mode, error);
}

/* A copy, so that the agent can reach it but not replace it, wherever the original lies. */
static bool place_hook(Stage *self, const char *original, GError **error)
{
    g_autofree char *copy = g_build_filename(self->programs, "sidelight-hook", NULL);
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(original, &bytes, &size, error))
        return false;
    if (mkdir(self->programs, 0755) < 0 ||
        mount("sidelight", self->programs, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0)
        return fail_at(error, "mount a tmpfs on", self->programs);
    return write_file(copy, bytes, (gssize)size, 0755, error);
}

/* Covers `folder` with a tmpfs that shows all that it held, except for the entry `without`. */
static bool cover(const char *folder, const char *without, GError **error)
{
    int beneath = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    bool done = beneath >= 0 && entries &&
                mount("sidelight", folder, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") == 0;
    for (const char *name; done && (name = g_dir_read_name(entries));) {
        g_autofree char *from = g_strdup_printf("/proc/self/fd/%d/%s", beneath, name);
        g_autofree char *to = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(from, NULL);
        if (same(name, without))
            continue;
        if (target)
            done = symlink(target, to) == 0;
        else
            done = (g_file_test(from, G_FILE_TEST_IS_DIR) ? mkdir(to, 0755) : mknod(to, 0644, 0)) ==
                       0 &&
                   mount(from, to, NULL, MS_BIND | MS_REC, NULL) == 0;
    }
    if (!done)
        fail_at(error, "mount the hook's settings over", folder);
    if (beneath >= 0)
        close(beneath);
    return done;
}

/* Removing a folder drops what other namespaces have mounted on it, hence the lock. */
static bool hold_mount_point(Stage *self, const char *path, GError **error)
{
    for (;;) {
        if (mkdir(path, MOUNT_POINT_MODE) < 0 && errno != EEXIST) {
            g_autofree char *above = g_path_get_dirname(path);
            if (errno != EROFS)
                return fail_at(error, "make", path);
            if (!cover(above, NULL, error))
                return false;
            continue;
        }
        MountPoint point = {NULL, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
        struct stat held;
        struct stat named;
        if (point.lock < 0 && errno != ENOENT)
            return fail_at(error, "open", path);
        if (point.lock >= 0 && flock(point.lock, LOCK_SH) == 0 && fstat(point.lock, &held) == 0 &&
            stat(path, &named) == 0 && held.st_ino == named.st_ino) {
            point.path = g_strdup(path);
            g_array_append_val(self->points, point);
            return true;
        }
        if (point.lock >= 0)
            close(point.lock);
    }
}

static void release_mount_point(MountPoint *point)
{
    struct stat status;
    umount2(point->path, MNT_DETACH);
    if (fstat(point->lock, &status) == 0 && (status.st_mode & 07777) == MOUNT_POINT_MODE &&
        flock(point->lock, LOCK_EX | LOCK_NB) == 0)
        rmdir(point->path);
    close(point->lock);
    g_free(point->path);
}

static bool place_settings(Stage *self, const Harness *harness, bool observe, GError **error)
{
    const char *path = harness->settings_path;
    const char *top = harness->settings_folder;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (!hold_mount_point(self, top, error) || !cover(top, name, error))
        return false;
    if (!same(top, folder) && mkdir(folder, 0755) < 0 && !cover(folder, name, error))
        return false;
    g_autofree char *command =
        g_strdup_printf("%s/sidelight-hook %s --socket %s%s", self->programs, harness->name,
                        self->socket, observe ? " --observe" : "");
    g_autofree char *settings = harness->settings(command, !observe);
    return write_file(path, settings, -1, 0644, error);
}

static bool build(Stage *self, const char *socket, bool observe, GError **error)
{
    /* First, because /proc/self/exe stays behind in the old namespace. */
    g_autofree char *hook = hook_beside_program(error);
    if (!hook)
        return false;
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return fail(error, "can't make a mount namespace: %s; `run` needs root with CAP_SYS_ADMIN",
                    g_strerror(errno));
    g_autofree char *folder = g_strdup("/run/sidelight-XXXXXX");
    if (!g_mkdtemp_full(folder, 0711))
        return fail_at(error, "make a folder in", "/run");
    self->folder = g_steal_pointer(&folder);
    self->socket = socket ? g_strdup(socket) : g_build_filename(self->folder, "socket", NULL);
    self->programs = g_build_filename(self->folder, "bin", NULL);
    if (!place_hook(self, hook, error))
        return false;
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if ((*harness)->settings && !place_settings(self, *harness, observe, error))
            return false;
    return true;
}

Stage *stage_new(const char *socket, bool observe, GError **error)
{
    g_autoptr(Stage) self = g_new0(Stage, 1);
    self->points = g_array_new(FALSE, FALSE, sizeof(MountPoint));
    mode_t mask = umask(022);
    bool built = build(self, socket, observe, error);
    umask(mask);
    return built ? g_steal_pointer(&self) : NULL;
}

void stage_free(Stage *self)
{
    for (guint i = 0; i < self->points->len; i++)
        release_mount_point(&g_array_index(self->points, MountPoint, i));
    if (self->folder) {
        umount2(self->programs, MNT_DETACH);
        rmdir(self->programs);
        rmdir(self->folder);
    }
    g_array_unref(self->points);
    g_free(self->folder);
    g_free(self->socket);
    g_free(self->programs);
    g_free(self);
}

const char *stage_socket(const Stage *self)
{
    return self->socket;
}

const char *stage_programs(const Stage *self)
{
    return self->programs;
}
