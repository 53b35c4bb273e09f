#include "userspace/monitor/daemon_cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/probe/procfs.h"

#define SHARED_FOLDER "sidelight"
#define CGROUP_DEPTH_MAX 8
#define TRIES 64

struct DaemonCgroup {
    char *shared_folder, *path;
    int lock;
};

/*
 * Returns a descriptor that holds a lock on the cgroup, or -1. The lock is on cgroup.kill, which is
 * never written here, because only root can open that file. Any user could lock the folder.
 */
static int lock_cgroup(const char *cgroup, int how)
{
    g_autofree char *path = g_build_filename(cgroup, "cgroup.kill", NULL);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;

    /* The previous holder may have removed the cgroup. */
    struct stat locked;
    struct stat current;
    if (flock(fd, how) == 0 && fstat(fd, &locked) == 0 && stat(path, &current) == 0 &&
        locked.st_ino == current.st_ino)
        return fd;
    close(fd);
    return -1;
}

static void remove_unused(const char *shared_folder)
{
    g_autoptr(GDir) entries = g_dir_open(shared_folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *cgroup = g_build_filename(shared_folder, name, NULL);
        int lock = lock_cgroup(cgroup, LOCK_EX | LOCK_NB);
        if (lock < 0)
            continue;
        rmdir(cgroup);
        close(lock);
    }
    rmdir(shared_folder);
}

DaemonCgroup *daemon_cgroup_new(const char *mount, gint64 instance)
{
    g_autofree char *shared_folder = g_build_filename(mount, SHARED_FOLDER, NULL);
    g_autofree char *path = g_strdup_printf("%s/%" G_GINT64_FORMAT, shared_folder, instance);
    remove_unused(shared_folder);

    /*
     * Until the lock is held, another daemon may remove either folder. The lock is shared because a
     * helper of a killed predecessor may still hold it.
     */
    for (int i = 0; i < TRIES; i++) {
        mkdir(shared_folder, 0755);
        mkdir(path, 0755);
        int lock = lock_cgroup(path, LOCK_SH);
        if (lock < 0)
            continue;
        DaemonCgroup made = {g_steal_pointer(&shared_folder), g_steal_pointer(&path), lock};
        return g_memdup2(&made, sizeof made);
    }
    return NULL;
}

void daemon_cgroup_free(DaemonCgroup *self)
{
    flock(self->lock, LOCK_UN); /* a helper may have a copy of the descriptor */
    close(self->lock);
    remove_unused(self->shared_folder);
    g_free(self->shared_folder);
    g_free(self->path);
    g_free(self);
}

static bool move_process(const char *cgroup, pid_t pid, GError **error)
{
    g_autofree char *members = g_build_filename(cgroup, "cgroup.procs", NULL);
    int fd = open(members, O_WRONLY | O_CLOEXEC);
    bool moved = fd >= 0 && (dprintf(fd, "%d", pid) > 0 || errno == ESRCH);
    if (!moved)
        fail(error, "can't move process %d to %s: %s", pid, cgroup, g_strerror(errno));
    close(fd);
    return moved;
}

void daemon_cgroup_take_process(const DaemonCgroup *self, pid_t pid)
{
    move_process(self->path, pid, NULL);
}

static bool is_member(const char *cgroup, pid_t pid)
{
    g_autofree char *members = g_build_filename(cgroup, "cgroup.procs", NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(members, &text, NULL, NULL);
    g_autofree char *lines = g_strconcat("\n", text, NULL);
    g_autofree char *line = g_strdup_printf("\n%d\n", pid);
    return strstr(lines, line) != NULL;
}

/* The cgroup below `folder` that has the process, and whose path ends in `ending`; or NULL. */
static char *search_cgroup(const char *folder, const char *ending, pid_t pid, int depth)
{
    g_autofree char *cgroup = g_build_filename(folder, ending, NULL);
    if (is_member(cgroup, pid))
        return g_steal_pointer(&cgroup);

    char *found = NULL;
    g_autoptr(GDir) entries = depth < CGROUP_DEPTH_MAX ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; entries && !found && (name = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(folder, name, NULL);
        if (g_file_test(below, G_FILE_TEST_IS_DIR))
            found = search_cgroup(below, ending, pid, depth + 1);
    }
    return found;
}

/*
 * The folder of a cgroup whose path /proc gives as `told`. Inside a cgroup namespace, /proc shows
 * an outside cgroup as /../../NAME, without the names of its parents, so it has to be searched for.
 */
static char *locate_cgroup(const char *mount, const char *told, pid_t pid)
{
    const char *ending = told;
    while (path_within(ending, "/.."))
        ending += strlen("/..");
    if (ending > told)
        return search_cgroup(mount, ending, pid, 0);
    return streq(told, "/") ? g_strdup(mount) : g_build_filename(mount, told, NULL);
}

static bool guard_process(const DaemonCgroup *self, const char *mount, Sensor *sensor, pid_t pid,
                          GError **error)
{
    g_autofree char *told = procfs_cgroup(pid);
    g_autofree char *cgroup = told && mount ? locate_cgroup(mount, told, pid) : NULL;
    if (!cgroup && !procfs_read(pid, &(Running){0}))
        return true;
    if (!cgroup)
        return fail(error, "the cgroup of process %d is out of the daemon's sight", pid);
    if (!streq(cgroup, mount))
        return sensor_guard_cgroup(sensor, cgroup, false, error);
    if (!self)
        return fail(error, "process %d is in the root cgroup, and no other could be made", pid);
    return sensor_guard_cgroup(sensor, self->path, true, error) &&
           move_process(self->path, pid, error);
}

/*
 * Daemons take turns. If two found one process in the root cgroup at once, the second would move it
 * away from the guard of the first. This way the second guards it where the first has put it.
 */
bool daemon_cgroup_guard_process(const DaemonCgroup *self, const char *mount, Sensor *sensor,
                                 pid_t pid, GError **error)
{
    int turn = self ? lock_cgroup(self->shared_folder, LOCK_EX) : -1;
    bool guarded = guard_process(self, mount, sensor, pid, error);
    if (turn >= 0)
        close(turn);
    return guarded;
}
