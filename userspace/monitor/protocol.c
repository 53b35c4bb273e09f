#include "userspace/monitor/protocol.h"

#include "bpf/records.h"
#include "correlator/base/paths.h"

static void adopted_process_free(void *data)
{
    AdoptedProcess *process = data;
    g_free(process->exe);
    g_free(process->cgroup);
    g_free(process->arguments);
    g_free(process);
}

GPtrArray *adopted_processes_new(void)
{
    return g_ptr_array_new_with_free_func(adopted_process_free);
}

static void archive_process(Archive *archive, void **item)
{
    if (archive->loading)
        *item = g_new0(AdoptedProcess, 1);

    AdoptedProcess *process = *item;
    ARCHIVE(archive, process->running.pid);
    ARCHIVE(archive, process->running.parent);
    ARCHIVE(archive, process->running.uid);
    ARCHIVE(archive, process->running.started);
    archive_text(archive, &process->exe);
    archive_text(archive, &process->cgroup);
    archive_text(archive, &process->arguments);
    ARCHIVE(archive, process->changed);
    ARCHIVE(archive, process->owner);
    ARCHIVE(archive, process->mode);
}

void adopted_processes_archive(GPtrArray *processes, bool *complete, char **unguarded,
                               Archive *archive)
{
    archive_text(archive, unguarded);
    ARCHIVE(archive, *complete);
    archive_array(archive, processes, archive_process);
}

void request_copy_text(char *member, gsize size, const char *text)
{
    text = text ?: "";
    memcpy(member, text, MIN(strlen(text) + 1, size));
}

const OwnerName *monitor_request_owner(const MonitorRequest *request)
{
    switch (request->kind) {
    case REQUEST_SNAPSHOT:
    case REQUEST_SAVER:
    case REQUEST_INSPECTOR:
        return &request->owner;
    case REQUEST_LEARN_READERS:
    case REQUEST_PROJECT:
    case REQUEST_PROJECT_FOLDERS:
    case REQUEST_REAL_PATH:
    case REQUEST_CHECKOUT:
    case REQUEST_MEMORY_FILES:
        return &request->workspace.owner;
    case REQUEST_FOLLOW_HOME:
        return &request->follow_home.owner;
    case REQUEST_SECRET_FILES:
        return &request->secret_files.owner;
    case REQUEST_SECRET_FILE:
        return &request->secret_file.owner;
    case REQUEST_SECRET_ENVIRONMENT:
        return &request->secret_environment.owner;
    case REQUEST_MEMORY_FILE:
        return &request->memory_file.owner;
    case REQUEST_HARNESS_FILES:
        return &request->harness_files.owner;
    default:
        return NULL;
    }
}

static bool check_range(bool is_within, GError **error)
{
    return is_within || fail(error, "a number in the request is out of range");
}

static bool check_tree(guint32 tree, GError **error)
{
    return check_range(tree < TREES_MAX, error);
}

/* To kill(), a pid of 0 or less means a whole group of processes. */
static bool check_pid(pid_t pid, GError **error)
{
    return check_range(pid >= 0, error);
}

static bool check_member(TreeMember member, GError **error)
{
    return check_tree(member.tree, error) && check_pid(member.pid, error);
}

#define CHECK_TEXT(member, error) check_text((member), sizeof(member), (error))
static bool check_text(const char *text, gsize size, GError **error)
{
    return (memchr(text, '\0', size) && g_utf8_validate(text, -1, NULL)) ||
           fail(error, "a text in the request is too long, or is not UTF-8");
}

static bool check_path(const char path[PATH_MAX], GError **error)
{
    return check_text(path, PATH_MAX, error) &&
           (*path == '/' || fail(error, "the path %s is not absolute", path));
}

/* A cgroup must be below the mount and not the mount itself: the root cgroup is the whole host. */
static bool check_cgroup(const char path[PATH_MAX], const char *mount, GError **error)
{
    if (!check_text(path, PATH_MAX, error))
        return false;
    g_autofree char *tidy = g_strdup(path);
    path_tidy(tidy);
    return (mount && streq(tidy, path) && path_within(path, mount) && !streq(path, mount)) ||
           fail(error, "%s is no cgroup v2 folder, or it is the root one", path);
}

static bool check_begin_tree(const BeginTreeRequest *request, const char *mount, GError **error)
{
    return check_tree(request->tree, error) && check_pid(request->founder, error) &&
           check_range(request->kind < TREE_KIND_COUNT, error) &&
           (request->kind == TREE_OF_PROCESS || check_cgroup(request->cgroup, mount, error));
}

/* The switch has no default, so the compiler reports a new kind that is not checked here. */
static bool check_members(const MonitorRequest *request, const char *mount, GError **error)
{
    switch ((RequestKind)request->kind) {
    case REQUEST_READY:
    case REQUEST_ALIVE:
    case REQUEST_STATUS:
    case REQUEST_ATTACH:
    case REQUEST_DETACH:
    case REQUEST_LEARN_FILE:
    case REQUEST_HAS_TAINT:
    case REQUEST_FREE_RESERVE:
    case REQUEST_POLICY:
    case REQUEST_SNAPSHOT:
    case REQUEST_SAVER:
    case REQUEST_INSPECTOR:
    case REQUEST_REMOVE_OLD_COPIES:
    case REQUEST_ASK_MODEL:
        return true;
    case REQUEST_CGROUP_ID:
    case REQUEST_FIND_CGROUPS:
    case REQUEST_REMOVE_CGROUP:
        return check_cgroup(request->cgroup.path, mount, error);
    case REQUEST_BEGIN_TREE:
        return check_begin_tree(&request->begin_tree, mount, error);
    case REQUEST_GUARD_CGROUP:
    case REQUEST_FORGET_CGROUP:
    case REQUEST_END_TREE:
    case REQUEST_DROP_OPENINGS:
    case REQUEST_OPEN_QUESTIONS:
    case REQUEST_ADOPT:
        return check_tree(request->tree.number, error);
    case REQUEST_UPDATE_MARKS:
        return check_tree(request->update_marks.tree, error) &&
               check_range(request->update_marks.count <= MARKS_PER_REQUEST, error);
    case REQUEST_LEARN_PATH:
        return CHECK_TEXT(request->learn_path.pattern, error);
    case REQUEST_EXEMPT:
    case REQUEST_TAINT:
    case REQUEST_GUARD_MEMBER:
    case REQUEST_USAGE:
    case REQUEST_ENVIRONMENT:
        return check_member(request->member, error);
    case REQUEST_PROCESS:
    case REQUEST_FIND_HARNESS:
    case REQUEST_IS_OF_RUN:
    case REQUEST_SAVER_FOR_CALLER:
        return check_pid(request->caller.pid, error);
    case REQUEST_ANSWER_HOLD:
        return check_member(request->answer_hold.process, error);
    case REQUEST_PASS_COMMAND:
        return check_member(request->pass_command.process, error);
    case REQUEST_END_COMMAND:
        return check_member(request->end_command.process, error) &&
               CHECK_TEXT(request->end_command.reason, error);
    case REQUEST_SHUT_SOCKET:
        return check_member(request->shut_socket.process, error);
    case REQUEST_LEARN_READERS:
    case REQUEST_PROJECT:
    case REQUEST_PROJECT_FOLDERS:
    case REQUEST_REAL_PATH:
    case REQUEST_CHECKOUT:
    case REQUEST_MEMORY_FILES:
        return check_path(request->workspace.path, error);
    case REQUEST_FOLLOW_HOME:
        return check_pid(request->follow_home.harness, error);
    case REQUEST_ACCOUNT:
        return check_range(request->account.uid != G_MAXUINT32, error);
    case REQUEST_SECRET_FILES:
        return check_pid(request->secret_files.harness, error) &&
               check_path(request->secret_files.workspace, error);
    case REQUEST_SECRET_FILE:
        return check_path(request->secret_file.path, error) &&
               CHECK_TEXT(request->secret_file.known_name, error);
    case REQUEST_SECRET_ENVIRONMENT:
        return check_pid(request->secret_environment.harness, error);
    case REQUEST_MEMORY_FILE:
        return check_path(request->memory_file.path, error);
    case REQUEST_HARNESS_FILES:
        return check_path(request->harness_files.path, error) &&
               CHECK_TEXT(request->harness_files.pattern, error);
    case REQUEST_NOTIFY:
        return CHECK_TEXT(request->notify.request_id, error) &&
               CHECK_TEXT(request->notify.session, error) &&
               CHECK_TEXT(request->notify.text, error);
    case REQUEST_ALERT:
        return CHECK_TEXT(request->alert.receiver, error);
    case REQUEST_KIND_COUNT:
        break;
    }
    return fail(error, "the monitor knows no such request");
}

bool monitor_request_check(const MonitorRequest *request, gsize size, const char *cgroup_mount,
                           GError **error)
{
    if (size != sizeof *request)
        return fail(error, "the monitor knows no such request");
    const OwnerName *owner = monitor_request_owner(request);
    if (owner && !check_tree(owner->tree, error))
        return false;
    return check_members(request, cgroup_mount, error);
}
