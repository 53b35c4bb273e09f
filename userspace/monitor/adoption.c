#include "userspace/monitor/adoption.h"

#include <glob.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/records.h"
#include "userspace/launch/cgroup.h"

#define SCANS_MAX 16

static AdoptedProcess *describe(const Running *running)
{
    AdoptedProcess *process = g_new(AdoptedProcess, 1);
    *process =
        (AdoptedProcess){*running, procfs_link(running->pid, "exe"), procfs_cgroup(running->pid)};

    gsize size = 0;
    g_autofree char *arguments = procfs_entry(running->pid, "cmdline", &size);
    process->arguments = g_base64_encode((const guchar *)arguments, MIN(size, ARGV_BYTES_MAX));

    g_autofree char *exe = g_strdup_printf("/proc/%d/exe", running->pid);
    struct stat status;
    if (stat(exe, &status) == 0) {
        process->changed = status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000;
        process->owner = status.st_uid;
        process->mode = status.st_mode;
    }
    return process;
}

typedef struct {
    Sensor *sensor;
    guint tree;
    GHashTable *roots, *taken; /* pids */
    GPtrArray *adopted;
    const MonitorState *guard; /* NULL if their cgroup is guarded as a whole */
    GError *unguarded;
} Adoption;

static bool is_wanted(const Adoption *self, const Running *process)
{
    pid_t monitor = getppid();
    if (process->pid == monitor || process->parent == monitor)
        return false;
    return g_hash_table_contains(self->roots, GINT_TO_POINTER(process->pid)) ||
           g_hash_table_contains(self->taken, GINT_TO_POINTER(process->parent));
}

/*
 * Adopts parents before their children, because the kernel itself watches what an adopted process
 * forks. Returns whether it found any.
 */
static bool scan(Adoption *self)
{
    guint before = self->adopted->len;
    g_autoptr(GArray) all = procfs_list_trees(self->roots);
    for (guint i = 0; i < all->len; i++) {
        const Running *process = &g_array_index(all, Running, i);
        if (!is_wanted(self, process) || sensor_tree_of(self->sensor, process->pid) >= 0)
            continue;

        /* Guard it first, or what it forks meanwhile would be watched but not guarded. */
        if (self->guard)
            daemon_cgroup_guard_process(self->guard->cgroup, self->guard->cgroup_mount,
                                        self->sensor, process->pid,
                                        self->unguarded ? NULL : &self->unguarded);
        if (!sensor_adopt(self->sensor, process->pid, self->tree))
            continue;
        g_hash_table_add(self->taken, GINT_TO_POINTER(process->pid));
        g_ptr_array_add(self->adopted, describe(process));
    }
    return self->adopted->len > before;
}

bool serve_adopt(MonitorState *state, const MonitorRequest *request, GString *reply, GError **error)
{
    TreeRecord tree;
    if (!trees_read(state->trees, request->tree.number, &tree, error))
        return false;

    g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) adopted = adopted_processes_new();
    if (tree.cgroup_id)
        cgroup_list_members(tree.cgroup, roots);
    else if (procfs_still_runs(&tree.founder))
        g_hash_table_add(roots, GINT_TO_POINTER(tree.founder.pid));

    Adoption adoption = {state->sensor, request->tree.number,         roots, taken,
                         adopted,       tree.cgroup_id ? NULL : state};
    bool complete = false;
    for (int i = 0; i < SCANS_MAX && !complete; i++)
        complete = !scan(&adoption);

    g_auto(Archive) archive = archive_for_saving();
    char *unguarded = adoption.unguarded ? adoption.unguarded->message : NULL;
    adopted_processes_archive(adopted, &complete, &unguarded, &archive);
    g_string_append_len(reply, (const char *)archive.bytes->data, archive.bytes->len);
    return true;
}

/*
 * Each folder on the way to a match gets an inotify watch before it is listed, so no cgroup is
 * missed.
 */
bool serve_find_cgroups(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    const char *pattern = request->cgroup.path;
    for (const char *slash = pattern + strlen(state->cgroup_mount); slash;
         slash = strchr(slash + 1, '/')) {
        g_autofree char *part = g_strndup(pattern, slash - pattern);
        glob_t above = {0};
        glob(part, GLOB_ONLYDIR, NULL, &above);
        for (gsize i = 0; i < above.gl_pathc; i++)
            inotify_add_watch(state->inotify, above.gl_pathv[i], IN_CREATE | IN_ONLYDIR);
        globfree(&above);
    }

    glob_t found = {0};
    glob(pattern, GLOB_ONLYDIR, NULL, &found);
    for (gsize i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            g_string_append_len(reply, path, (gssize)strlen(path) + 1);
    }
    globfree(&found);
    return true;
}

bool serve_remove_cgroup(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    cgroup_remove_if_abandoned(request->cgroup.path);
    return true;
}
