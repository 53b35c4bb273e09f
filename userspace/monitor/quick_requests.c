#include "userspace/monitor/quick_requests.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "userspace/monitor/hold_requests.h"

#define SHELLS_ABOVE_MAX 64

static bool append(GString *reply, const void *bytes, gsize size)
{
    g_string_append_len(reply, bytes, (gssize)size);
    return true;
}

/* For as long as the socket was touched lately, hooks wait for a daemon that has stopped. */
static bool serve_status(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    utimensat(AT_FDCWD, state->socket, NULL, 0);
    hold_requests_resume_overdue(state, false);
    MonitorStatus status;
    memset(&status, 0, sizeof status);
    status.skipped = sensor_skipped(state->sensor);
    status.attached = sensor_is_attached(state->sensor);
    status.store_in_place = state->callbacks.store_is_in_place(state->callbacks.data);
    return append(reply, &status, sizeof status);
}

static bool serve_attach(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    return sensor_attach(state->sensor, error);
}

static bool serve_detach(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    sensor_detach_when_idle(state->sensor);
    return true;
}

/* 0 if there is no such cgroup. */
static bool serve_cgroup_id(MonitorState *state, const MonitorRequest *request, GString *reply,
                            GError **error)
{
    struct stat status;
    guint64 id = stat(request->path, &status) == 0 && S_ISDIR(status.st_mode) ? status.st_ino : 0;
    return append(reply, &id, sizeof id);
}

static bool serve_watch_cgroup(MonitorState *state, const MonitorRequest *request, GString *reply,
                               GError **error)
{
    return sensor_watch_cgroup(state->sensor, request->number, request->tree, error);
}

static bool serve_forget_cgroup(MonitorState *state, const MonitorRequest *request, GString *reply,
                                GError **error)
{
    sensor_forget_cgroup(state->sensor, request->number);
    return true;
}

static bool serve_learn_file(MonitorState *state, const MonitorRequest *request, GString *reply,
                             GError **error)
{
    return sensor_learn_file(state->sensor, request->file, (guint32)request->number, error);
}

static bool serve_has_taint(MonitorState *state, const MonitorRequest *request, GString *reply,
                            GError **error)
{
    bool tainted = sensor_has_taint(state->sensor, request->file);
    return append(reply, &tainted, sizeof tainted);
}

static bool serve_learn_path(MonitorState *state, const MonitorRequest *request, GString *reply,
                             GError **error)
{
    return sensor_learn_path(state->sensor, request->path) ||
           fail(error, "the kernel's table takes no more places of secrets");
}

static bool serve_mark(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    return sensor_rule(state->sensor, (pid_t)request->pid, (guint32)request->number,
                       &(HoldTicket){0}) ||
           fail(error, "the kernel takes no answer: %s", g_strerror(errno));
}

/* The tree first: a process that was watched and has ended meanwhile must not seem unwatched. */
static bool serve_process(MonitorState *state, const MonitorRequest *request, GString *reply,
                          GError **error)
{
    ProcessInfo process;
    memset(&process, 0, sizeof process);
    process.tree = sensor_tree_of(state->sensor, (pid_t)request->pid);
    process.lives = procfs_read((pid_t)request->pid, &process.running);
    return append(reply, &process, sizeof process);
}

static bool serve_usage(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    ProcessUsage usage = procfs_read_usage((pid_t)request->pid);
    return append(reply, &usage, sizeof usage);
}

static bool only_passes_on(const Policy *policy, pid_t pid, bool is_caller)
{
    g_autofree char *exe = procfs_link(pid, "exe");
    const char *name = path_leaf(exe ?: "");
    return program_is(policy, TRAIT_SHELL, name) ||
           (is_caller && is_one_of(name, "sidelight-hook sidelight"));
}

/* It stops at another user's process, or anyone could have the login service watched. */
static bool serve_find_harness(MonitorState *state, const MonitorRequest *request, GString *reply,
                               GError **error)
{
    Running process;
    if (!procfs_read((pid_t)request->pid, &process))
        return fail(error, "refused: the caller has ended, or is in a pid namespace that the "
                           "daemon can't see");

    for (int i = 0; i < SHELLS_ABOVE_MAX && only_passes_on(state->policy, process.pid, i == 0);
         i++) {
        Running parent;
        if (process.parent <= 1 || !procfs_read(process.parent, &parent) ||
            parent.uid != process.uid)
            break;
        process = parent;
    }
    return append(reply, &process.pid, sizeof process.pid);
}

static bool serve_free_reserve(MonitorState *state, const MonitorRequest *request, GString *reply,
                               GError **error)
{
    state->callbacks.free_reserve(state->callbacks.data);
    return true;
}

ServeFunc *quick_request_server(RequestKind kind)
{
    static ServeFunc *const servers[REQUEST_KIND_COUNT] = {
        [REQUEST_STATUS] = serve_status,
        [REQUEST_ATTACH] = serve_attach,
        [REQUEST_DETACH] = serve_detach,
        [REQUEST_CGROUP_ID] = serve_cgroup_id,
        [REQUEST_WATCH_CGROUP] = serve_watch_cgroup,
        [REQUEST_FORGET_CGROUP] = serve_forget_cgroup,
        [REQUEST_LEARN_FILE] = serve_learn_file,
        [REQUEST_HAS_TAINT] = serve_has_taint,
        [REQUEST_LEARN_PATH] = serve_learn_path,
        [REQUEST_GUARD_CGROUP] = serve_guard_cgroup,
        [REQUEST_MARK] = serve_mark,
        [REQUEST_PROCESS] = serve_process,
        [REQUEST_USAGE] = serve_usage,
        [REQUEST_FIND_HARNESS] = serve_find_harness,
        [REQUEST_FREE_RESERVE] = serve_free_reserve,
    };
    return servers[kind];
}
