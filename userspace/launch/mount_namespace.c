#include "userspace/launch/mount_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/hook/protocol.h"
#include "userspace/launch/run_directory.h"

/* Marks an empty folder that exists only to be mounted on, and that the last run removes. */
#define MOUNT_POINT_MODE 01711
#define FOLDER_MODE 0711

typedef struct {
    char *path;
    int lock; /* shared among the runs that mount on it */
} MountPoint;

struct MountNamespace {
    char *folder, *socket, *programs, *hook;
    int lock;         /* on the folder, which shows that its run is alive */
    GArray *points;   /* MountPoint */
    GArray *settings; /* ManagedSettings */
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
static bool place_hook(const MountNamespace *self, GError **error)
{
    g_autofree char *copy = g_build_filename(self->programs, "sidelight-hook", NULL);
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(self->hook, &bytes, &size, error))
        return false;
    if (mkdir(self->programs, 0755) < 0 ||
        mount("sidelight", self->programs, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0)
        return fail_at(error, "mount a tmpfs on", self->programs);
    return write_file(copy, bytes, (gssize)size, 0755, error);
}

static bool bind_onto_new(const char *from, const char *to)
{
    int made = g_file_test(from, G_FILE_TEST_IS_DIR) ? mkdir(to, 0755) : mknod(to, 0644, 0);
    return made == 0 && mount(from, to, NULL, MS_BIND | MS_REC, NULL) == 0;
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
        if (streq(name, without))
            continue;
        if (target)
            done = symlink(target, to) == 0;
        else
            done = bind_onto_new(from, to);
    }
    if (!done)
        fail_at(error, "mount the hook's settings over", folder);
    if (beneath >= 0)
        close(beneath);
    return done;
}

/*
 * Makes a folder to mount on, and takes a shared lock on it. The lock keeps another run from
 * removing the folder, which would undo this run's mount.
 */
static bool hold_mount_point(MountNamespace *self, const char *path, GError **error)
{
    for (;;) {
        if (mkdir(path, MOUNT_POINT_MODE) < 0 && errno != EEXIST)
            return errno == EROFS || fail_at(error, "make", path);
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
    if (fstat(point->lock, &status) == 0 && (status.st_mode & 07777) == MOUNT_POINT_MODE &&
        flock(point->lock, LOCK_EX | LOCK_NB) == 0)
        rmdir(point->path);
    close(point->lock);
    g_free(point->path);
}

static bool place_settings(const ManagedSettings *settings, GError **error)
{
    const char *top = settings->folder;
    g_autofree char *above = g_path_get_dirname(top);
    if (mkdir(top, 0755) < 0 && errno == EROFS &&
        !(cover(above, NULL, error) && mkdir(top, 0755) == 0))
        return false;

    if (!cover(top, settings->text ? path_leaf(settings->path) : NULL, error))
        return false;
    if (settings->text && *settings->text &&
        !write_file(settings->path, settings->text, -1, 0644, error))
        return false;
    if (!settings->drop_in_path)
        return true;

    g_autofree char *folder = g_path_get_dirname(settings->drop_in_path);
    if (mkdir(folder, 0755) < 0 && !cover(folder, path_leaf(settings->drop_in_path), error))
        return false;
    return write_file(settings->drop_in_path, settings->drop_in_text, -1, 0644, error);
}

bool mount_namespace_enter(const MountNamespace *self, GError **error)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return fail(error, "can't make a mount namespace: %s; `run` needs root with CAP_SYS_ADMIN",
                    g_strerror(errno));
    mode_t mask = umask(022);
    bool placed = place_hook(self, error);
    for (guint i = 0; placed && i < self->settings->len; i++)
        placed = place_settings(&g_array_index(self->settings, ManagedSettings, i), error);
    umask(mask);
    return placed;
}

static void remove_folder(const char *folder)
{
    static const char *const names[] = {"socket", "socket.new", "bin"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        remove(path);
    }
    rmdir(folder);
}

static bool build(MountNamespace *self, const char *socket, GError **error)
{
    if (!(self->hook = hook_beside_program(error)))
        return false;
    self->folder =
        run_directory_create(RUN_DIRECTORY_PREFIX, FOLDER_MODE, remove_folder, &self->lock);
    if (!self->folder)
        return fail_at(error, "make a folder in", "/run");
    self->socket = socket ? g_strdup(socket) : g_build_filename(self->folder, "socket", NULL);
    self->programs = g_build_filename(self->folder, "bin", NULL);
    return true;
}

static void settings_clear(void *data)
{
    ManagedSettings *settings = data;
    g_free(settings->text);
    g_free(settings->drop_in_text);
}

MountNamespace *mount_namespace_new(const char *socket, GError **error)
{
    g_autoptr(MountNamespace) self = g_new0(MountNamespace, 1);
    self->points = g_array_new(FALSE, FALSE, sizeof(MountPoint));
    self->settings = g_array_new(FALSE, FALSE, sizeof(ManagedSettings));
    g_array_set_clear_func(self->settings, settings_clear);
    return build(self, socket, error) ? g_steal_pointer(&self) : NULL;
}

bool mount_namespace_add_settings(MountNamespace *self, ManagedSettings settings, GError **error)
{
    g_array_append_val(self->settings, settings);
    mode_t mask = umask(022);
    bool held = hold_mount_point(self, settings.folder, error);
    umask(mask);
    return held;
}

void mount_namespace_free(MountNamespace *self)
{
    for (guint i = 0; i < self->points->len; i++)
        release_mount_point(&g_array_index(self->points, MountPoint, i));
    if (self->folder) {
        remove_folder(self->folder);
        close(self->lock);
    }
    g_array_unref(self->points);
    g_array_unref(self->settings);
    g_free(self->folder);
    g_free(self->socket);
    g_free(self->programs);
    g_free(self->hook);
    g_free(self);
}

const char *mount_namespace_socket(const MountNamespace *self)
{
    return self->socket;
}

const char *mount_namespace_programs(const MountNamespace *self)
{
    return self->programs;
}
