#include "userspace/daemon/enrolment.h"

#include <glib-unix.h>
#include <glob.h>
#include <sys/inotify.h>

#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "userspace/probe/host_snapshot.h"
#include "userspace/probe/procfs.h"

#define SCANS_MAX 16

/* Tells the correlator of the process as if it had just been born. */
static bool adopt(Daemon *daemon, const Watch *watch, const Running *process)
{
    if (process->pid == getpid() || !sensor_adopt(daemon->sensor, process->pid, watch->tree))
        return false;
    KernelEvent event = {.time = sensor_clock(), .pid = process->pid, .count = 1};
    KernelEvent fork = event;
    fork.number = daemon_watch_of(daemon, process->parent) == watch ? process->parent : 0;
    fork.started = process->started;
    daemon_deliver(daemon, watch->tree, &fork);
    g_autoptr(KernelEvent) exec = procfs_read_exec(&event);
    daemon_deliver(daemon, watch->tree, exec);
    g_autofree char *cgroup = procfs_cgroup(process->pid);
    event.kind = KERNEL_CGROUP;
    event.path = cgroup;
    if (cgroup)
        daemon_deliver(daemon, watch->tree, &event);
    return true;
}

/* Parents first. What they fork meanwhile has its mark from the kernel. */
static void adopt_descendants(Daemon *daemon, const Watch *watch, GHashTable *roots)
{
    for (int scans = 0, found = 1; found && scans < SCANS_MAX; scans++) {
        g_autoptr(GArray) all = procfs_list();
        found = 0;
        for (guint i = 0; i < all->len; i++) {
            const Running *process = &g_array_index(all, Running, i);
            if (g_hash_table_contains(roots, GINT_TO_POINTER(process->pid)) ||
                daemon_watch_of(daemon, process->parent) == watch)
                found += adopt(daemon, watch, process);
        }
    }
}

static Watch *enrol(Daemon *daemon, const char *cgroup, pid_t sample, GHashTable *roots,
                    GError **error)
{
    Running process = {0};
    procfs_read(sample, &process);
    g_autoptr(Account) account = account_of(process.uid);
    g_auto(GStrv) environment = environment_of_process(sample);
    g_autofree char *cwd = procfs_link(sample, "cwd");
    const char *home = g_environ_getenv(environment, "HOME");
    set_text(&account->home, home && *home == '/' ? home : account->home);
    g_autoptr(Json) run = survey_run(account, cwd ?: "/", environment);
    json_put_flag(run, "late", true);
    Watch *watch = daemon_watch(daemon, cgroup, run, error);
    if (watch)
        adopt_descendants(daemon, watch, roots);
    return watch;
}

Watch *enrol_process(Daemon *daemon, pid_t pid, GError **error)
{
    Running process;
    if (!procfs_read(pid, &process) || daemon_watch_of(daemon, pid)) {
        fail(error, "process %d is %s", pid,
             daemon_watch_of(daemon, pid) ? "watched already" : "not running");
        return NULL;
    }
    g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
    g_hash_table_add(roots, GINT_TO_POINTER(pid));
    return enrol(daemon, NULL, pid, roots, error);
}

static void add_members(GHashTable *pids, const char *cgroup, pid_t *any)
{
    g_autofree char *list = g_build_filename(cgroup, "cgroup.procs", NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(list, &text, NULL, NULL);
    for (char *at = text; at && *at; at++) {
        pid_t pid = (pid_t)g_ascii_strtoll(at, &at, 10);
        g_hash_table_add(pids, GINT_TO_POINTER(pid));
        *any = *any ?: pid;
    }
    g_autoptr(GDir) entries = g_dir_open(cgroup, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(cgroup, name, NULL);
        if (g_file_test(below, G_FILE_TEST_IS_DIR))
            add_members(pids, below, any);
    }
}

Watch *enrol_cgroup(Daemon *daemon, const char *path, GError **error)
{
    /* Only a cgroup below the root has this file. */
    g_autofree char *type = g_build_filename(path, "cgroup.type", NULL);
    if (!g_file_test(type, G_FILE_TEST_EXISTS)) {
        fail(error, "%s is no cgroup v2 folder, or it is the root one", path);
        return NULL;
    }
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    pid_t any = 0;
    add_members(members, path, &any);
    return enrol(daemon, path, any, members, error);
}

Watch *enrol_caller(Daemon *daemon, const struct ucred *peer, GError **error)
{
    Running process;
    if (!procfs_read(peer->pid, &process)) {
        fail(error,
             "refused: the caller has ended, or is in a pid namespace that the daemon can't see");
        return NULL;
    }
    /* It stops at another user's process, or anyone could have the login service watched. */
    for (Running parent;; process = parent) {
        g_autofree char *exe = procfs_link(process.pid, "exe");
        const char *name = path_leaf(exe ?: "");
        bool passes_on = policy_lists(daemon->policy->commands.shells, name) ||
                         (process.pid == peer->pid && is_one_of(name, "sidelight-hook sidelight"));
        if (!passes_on || process.parent <= 1 || !procfs_read(process.parent, &parent) ||
            parent.uid != process.uid)
            break;
    }
    return enrol_process(daemon, process.pid, error);
}

static gboolean on_new_cgroup(int fd, GIOCondition condition, void *daemon)
{
    char events[4096];
    while (read(fd, events, sizeof events) > 0)
        continue;
    enrol_new_cgroups(daemon);
    return G_SOURCE_CONTINUE;
}

static bool is_watched(const Daemon *daemon, const char *path)
{
    EACH (const Watch, watch, daemon->watches)
        if (streq(watch->cgroup_path, path))
            return true;
    return false;
}

static void follow_pattern(Daemon *daemon, const char *pattern)
{
    /* Each folder on the way to a match is watched for new ones before it is listed. */
    for (const char *slash = pattern; slash;) {
        slash = strchr(slash + 1, '/');
        g_autofree char *part = slash ? g_strndup(pattern, slash - pattern) : g_strdup(pattern);
        glob_t found = {0};
        glob(part, GLOB_ONLYDIR, NULL, &found);
        for (gsize i = 0; i < found.gl_pathc; i++) {
            g_autoptr(GError) error = NULL;
            const char *path = found.gl_pathv[i];
            if (slash)
                inotify_add_watch(daemon->inotify, path, IN_CREATE | IN_ONLYDIR);
            else if (g_file_test(path, G_FILE_TEST_IS_DIR) && !is_watched(daemon, path) &&
                     !enrol_cgroup(daemon, path, &error))
                log_message("%s", error->message);
        }
        globfree(&found);
    }
}

void enrol_new_cgroups(Daemon *daemon)
{
    g_autoptr(Json) patterns = store_state(daemon->store, CGROUP_PATTERNS, NULL, NULL);
    if (!patterns || json_object_object_length(patterns) == 0)
        return;
    if (!daemon->inotify_source) {
        daemon->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
        daemon->inotify_source = g_unix_fd_add(daemon->inotify, G_IO_IN, on_new_cgroup, daemon);
    }
    json_object_object_foreach (patterns, pattern, body)
        if (body)
            follow_pattern(daemon, pattern);
}

bool enrol_by_pattern(Daemon *daemon, const char *pattern, bool wanted, GError **error)
{
    g_autoptr(Json) nothing = json_object_new_object();
    bool kept =
        store_put_state(daemon->store, CGROUP_PATTERNS, pattern, wanted ? nothing : NULL, error);
    enrol_new_cgroups(daemon);
    return kept;
}
