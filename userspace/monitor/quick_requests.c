#include "userspace/monitor/quick_requests.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "userspace/monitor/command_requests.h"
#include "userspace/monitor/hold_requests.h"
#include "userspace/monitor/pauses.h"
#include "userspace/sensor/protection.h"

#define SHELLS_ABOVE_MAX 64

/*
 * This also touches the socket: hooks wait for a stopped daemon only if its socket was touched
 * lately.
 */
static bool serve_status(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    utimensat(AT_FDCWD, state->socket, NULL, 0);
    pauses_settle_overdue(state);
    MonitorStatus status;
    memset(&status, 0, sizeof status);
    status.skipped = sensor_skipped(state->sensor);
    status.attached = sensor_is_attached(state->sensor);
    status.store_in_place = state->callbacks.store_is_in_place(state->callbacks.data);
    return reply_append(reply, &status, sizeof status);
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

static bool serve_cgroup_id(MonitorState *state, const MonitorRequest *request, GString *reply,
                            GError **error)
{
    guint64 id = cgroup_id_at(request->cgroup.path);
    return reply_append(reply, &id, sizeof id);
}

static bool serve_begin_tree(MonitorState *state, const MonitorRequest *request, GString *reply,
                             GError **error)
{
    if (!trees_begin(state->trees, &request->begin_tree, error))
        return false;
    sensor_reset_protection(state->sensor, request->begin_tree.tree);
    return true;
}

static bool read_tree_with_cgroup(const MonitorState *state, guint tree, TreeRecord *record,
                                  GError **error)
{
    return trees_read(state->trees, tree, record, error) &&
           (record->cgroup_id || fail(error, "tree %u has no cgroup", tree));
}

static bool serve_guard_cgroup(MonitorState *state, const MonitorRequest *request, GString *reply,
                               GError **error)
{
    TreeRecord record;
    return read_tree_with_cgroup(state, request->tree.number, &record, error) &&
           sensor_guard_cgroup(state->sensor, record.cgroup, true, error);
}

static bool serve_forget_cgroup(MonitorState *state, const MonitorRequest *request, GString *reply,
                                GError **error)
{
    TreeRecord record;
    if (!read_tree_with_cgroup(state, request->tree.number, &record, error))
        return false;
    sensor_forget_cgroup(state->sensor, record.cgroup_id);
    return true;
}

static bool serve_end_tree(MonitorState *state, const MonitorRequest *request, GString *reply,
                           GError **error)
{
    trees_end(state->trees, request->tree.number);
    sensor_reset_protection(state->sensor, request->tree.number);
    return true;
}

static bool serve_learn_file(MonitorState *state, const MonitorRequest *request, GString *reply,
                             GError **error)
{
    return sensor_learn_file(state->sensor, request->learn_file.file,
                             request->learn_file.secret_bit, error);
}

static bool serve_has_taint(MonitorState *state, const MonitorRequest *request, GString *reply,
                            GError **error)
{
    bool tainted = sensor_has_taint(state->sensor, request->has_taint.file);
    return reply_append(reply, &tainted, sizeof tainted);
}

static bool serve_update_marks(MonitorState *state, const MonitorRequest *request, GString *reply,
                               GError **error)
{
    const UpdateMarksRequest *update = &request->update_marks;
    return sensor_update_marks(state->sensor, update->tree, update->entries, update->count, error);
}

static bool serve_drop_openings(MonitorState *state, const MonitorRequest *request, GString *reply,
                                GError **error)
{
    sensor_drop_openings(state->sensor, request->tree.number);
    return true;
}

static bool serve_learn_path(MonitorState *state, const MonitorRequest *request, GString *reply,
                             GError **error)
{
    return sensor_learn_path(state->sensor, request->learn_path.pattern) ||
           fail(error, "the kernel's table takes no more places of secrets");
}

/*
 * A process that is not in the tree is left alone. That is no error, since it may have just ended.
 */
static bool serve_mark(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    if (!trees_has_member(state->trees, request->member))
        return true;
    guint32 bit = request->kind == REQUEST_EXEMPT ? HOLD_EXEMPTS : HOLD_TAINTS;
    return sensor_answer_hold(state->sensor, request->member.pid, bit, &(HoldTicket){0}) ||
           fail(error, "the kernel takes no answer: %s", g_strerror(errno));
}

/*
 * The tree is looked up first, or a watched process that ends between the two would seem unwatched.
 */
static bool serve_process(MonitorState *state, const MonitorRequest *request, GString *reply,
                          GError **error)
{
    ProcessInfo process;
    memset(&process, 0, sizeof process);
    process.tree = sensor_tree_of(state->sensor, request->caller.pid);
    process.lives = procfs_read(request->caller.pid, &process.running);
    return reply_append(reply, &process, sizeof process);
}

static bool serve_usage(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    if (!trees_has_member(state->trees, request->member))
        return fail(error, "process %d is not in that tree", request->member.pid);
    ProcessUsage usage = procfs_read_usage(request->member.pid);
    return reply_append(reply, &usage, sizeof usage);
}

static bool only_passes_on(const Policy *policy, pid_t pid, bool is_caller)
{
    g_autofree char *exe = procfs_link(pid, "exe");
    const char *name = path_leaf(exe ?: "");
    return program_is(policy, TRAIT_SHELL, name) ||
           (is_caller && is_one_of(name, "sidelight-hook sidelight"));
}

/*
 * The harness is the caller's nearest ancestor that is no shell. The search stops at another user's
 * process, or anyone could have the login service watched.
 */
static bool serve_find_harness(MonitorState *state, const MonitorRequest *request, GString *reply,
                               GError **error)
{
    Running process;
    if (!procfs_read(request->caller.pid, &process))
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
    return reply_append(reply, &process.pid, sizeof process.pid);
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
        [REQUEST_BEGIN_TREE] = serve_begin_tree,
        [REQUEST_END_TREE] = serve_end_tree,
        [REQUEST_FORGET_CGROUP] = serve_forget_cgroup,
        [REQUEST_LEARN_FILE] = serve_learn_file,
        [REQUEST_HAS_TAINT] = serve_has_taint,
        [REQUEST_UPDATE_MARKS] = serve_update_marks,
        [REQUEST_DROP_OPENINGS] = serve_drop_openings,
        [REQUEST_LEARN_PATH] = serve_learn_path,
        [REQUEST_GUARD_CGROUP] = serve_guard_cgroup,
        [REQUEST_EXEMPT] = serve_mark,
        [REQUEST_TAINT] = serve_mark,
        [REQUEST_GUARD_MEMBER] = serve_guard_member,
        [REQUEST_ANSWER_HOLD] = serve_answer_hold,
        [REQUEST_SHUT_SOCKET] = serve_shut_socket,
        [REQUEST_OPEN_QUESTIONS] = serve_open_questions,
        [REQUEST_PASS_COMMAND] = serve_pass_command,
        [REQUEST_PROCESS] = serve_process,
        [REQUEST_USAGE] = serve_usage,
        [REQUEST_FIND_HARNESS] = serve_find_harness,
        [REQUEST_FREE_RESERVE] = serve_free_reserve,
    };
    return servers[kind];
}
