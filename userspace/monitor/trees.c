#include "userspace/monitor/trees.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/records.h"
#include "userspace/launch/cgroup.h"

struct Trees {
    Sensor *sensor;
    char *folder;          /* NULL for a `run` */
    char *prefix;          /* of the names of this sensor's files */
    int memfds[TREES_MAX]; /* for a `run`; -1 where there is no tree */
};

static void remove_files(const Trees *self, bool own_too)
{
    g_autoptr(GDir) entries = g_dir_open(self->folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(self->folder, name, NULL);
        if (own_too || !g_str_has_prefix(name, self->prefix))
            unlink(path);
    }
}

static bool make_private_folder(const char *path, GError **error)
{
    struct stat status;
    if ((mkdir(path, 0700) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
        return fail(error, "can't make %s: %s", path, g_strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != 0 || (status.st_mode & (S_IRWXG | S_IRWXO)))
        return fail(error, "%s must be a folder for root alone; remove it", path);
    return true;
}

Trees *trees_new(Sensor *sensor, const char *folder, GError **error)
{
    g_autofree char *own_folder = folder ? g_build_filename(folder, "trees", NULL) : NULL;
    if (own_folder && !make_private_folder(own_folder, error))
        return NULL;

    Trees *self = g_new(Trees, 1);
    self->sensor = sensor;
    self->folder = g_steal_pointer(&own_folder);
    self->prefix = g_strdup_printf("%" G_GINT64_FORMAT "-", sensor_instance(sensor));
    for (guint tree = 0; tree < TREES_MAX; tree++)
        self->memfds[tree] = -1;
    if (self->folder)
        remove_files(self, false);
    return self;
}

void trees_free(Trees *self)
{
    for (guint tree = 0; !self->folder && tree < TREES_MAX; tree++)
        trees_end(self, tree);
    g_free(self->folder);
    g_free(self->prefix);
    g_free(self);
}

void trees_remove_all(Trees *self)
{
    if (!self->folder)
        return;
    remove_files(self, true);
    rmdir(self->folder);
}

static char *path_of(const Trees *self, guint tree)
{
    if (self->folder)
        return g_strdup_printf("%s/%s%u", self->folder, self->prefix, tree);
    return g_strdup_printf("/proc/self/fd/%d", self->memfds[tree]);
}

void trees_end(Trees *self, guint tree)
{
    g_autofree char *path = path_of(self, tree);
    if (self->folder)
        unlink(path);
    else if (self->memfds[tree] >= 0)
        close(self->memfds[tree]);
    self->memfds[tree] = -1;
}

/* The file is a new one, so that a helper which is late with the old tree can't write to it. */
static bool write_record(Trees *self, guint tree, const TreeRecord *record, GError **error)
{
    trees_end(self, tree);
    if (!self->folder)
        self->memfds[tree] = memfd_create("tree", MFD_CLOEXEC);

    g_autofree char *path = path_of(self, tree);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool written = fd >= 0 && write(fd, record, sizeof *record) == sizeof *record;
    if (!written)
        fail(error, "can't write %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return written;
}

guint64 cgroup_id_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? status.st_ino : 0;
}

/* The `run` that made a cgroup is the process of root's that has it open where its note says. */
static bool has_made_cgroup(const Running *process, const char *cgroup, int descriptor)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", process->pid, descriptor);
    struct stat held;
    struct stat wanted;
    if (process->effective_uid != 0 || stat(path, &held) < 0 || stat(cgroup, &wanted) < 0)
        return false;
    return held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino;
}

static bool describe_run(pid_t founder, TreeRecord *record, GError **error)
{
    CgroupOwner owner;
    if (!cgroup_read_owner(record->cgroup, &owner, error))
        return false;
    record->uid = owner.uid;
    g_strlcpy(record->home, owner.home, sizeof record->home);

    Running process;
    if (procfs_read(founder, &process) && has_made_cgroup(&process, record->cgroup, owner.lock))
        record->founder = process;
    return true;
}

static bool describe_tree(const BeginTreeRequest *request, TreeRecord *record, GError **error)
{
    if (request->kind == TREE_OF_PROCESS) {
        if (!procfs_read(request->founder, &record->founder))
            return fail(error, "process %d is not running", request->founder);
        record->uid = record->founder.uid;
        return true;
    }

    g_strlcpy(record->cgroup, request->cgroup, sizeof record->cgroup);
    record->cgroup_id = cgroup_id_at(record->cgroup);
    if (!record->cgroup_id)
        return fail(error, "%s is no cgroup v2 folder", record->cgroup);
    return request->kind == TREE_SHARED || describe_run(request->founder, record, error);
}

bool trees_begin(Trees *self, const BeginTreeRequest *request, GError **error)
{
    TreeRecord record = {request->kind};
    if (!describe_tree(request, &record, error))
        return false;
    bool is_own_run = record.kind == TREE_OF_RUN && record.founder.pid == getpid();
    if (!self->folder && !is_own_run)
        return fail(error, "a `run` with a sensor of its own watches only its command");

    bool begun = write_record(self, request->tree, &record, error);
    if (begun && record.cgroup_id)
        begun = sensor_watch_cgroup(self->sensor, record.cgroup_id, request->tree, error);
    if (!begun)
        trees_end(self, request->tree);
    return begun;
}

int trees_open(const Trees *self, guint tree, TreeRecord *record, GError **error)
{
    g_autofree char *path = path_of(self, tree);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && pread(fd, record, sizeof *record, 0) == sizeof *record)
        return fd;
    if (fd >= 0)
        close(fd);
    fail(error, "the monitor watches no tree %u", tree);
    return -1;
}

bool trees_read(const Trees *self, guint tree, TreeRecord *record, GError **error)
{
    int fd = trees_open(self, tree, record, error);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool trees_has_member(const Trees *self, TreeMember member)
{
    return sensor_tree_of(self->sensor, member.pid) == (int)member.tree;
}

/*
 * The start time is compared afterwards, in case the pid has passed to another process meanwhile.
 */
GString *trees_read_environment(const Trees *self, TreeMember member, GError **error)
{
    Running process;
    if (procfs_read(member.pid, &process) && trees_has_member(self, member)) {
        g_autoptr(GString) environment = procfs_environment(member.pid);
        if (procfs_still_runs(&process))
            return g_steal_pointer(&environment);
    }
    fail(error, "process %d is not in tree %u", member.pid, member.tree);
    return NULL;
}
