#include "userspace/monitor/helpers.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "userspace/hook/dial.h"
#include "userspace/monitor/adoption.h"
#include "userspace/monitor/command_requests.h"
#include "userspace/monitor/containment.h"
#include "userspace/monitor/probes.h"
#include "userspace/monitor/savers.h"

#define HELPERS_MAX 128
#define SAVERS_MAX 4096
#define SAVER_END_MILLISECONDS 2000
#define HELPER_SECONDS 10
#define MODEL_SECONDS 65 /* the policy's own time-out ends it sooner */

/* A saver or an inspector lives as long as its run, so those are counted apart. */
static guint helpers_running, savers_running;

static bool serve_policy(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    g_string_append(reply, state->policy->text);
    return true;
}

/* What the agent wrote goes into the environment, where no shell takes it for code. */
static bool serve_notify(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    if (!state_give_up_privilege(state, NULL, error))
        return false;

    g_auto(GStrv) environment = g_get_environ();
    environment =
        g_environ_setenv(environment, "SIDELIGHT_REQUEST", request->notify.request_id, TRUE);
    environment = g_environ_setenv(environment, "SIDELIGHT_SESSION", request->notify.session, TRUE);
    environment = g_environ_setenv(environment, "SIDELIGHT_TEXT", request->notify.text, TRUE);
    char *argv[] = {"/bin/sh", "-c", state->policy->approval.notify, NULL};
    return g_spawn_async("/", argv, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                         error);
}

static char *receive_question(const MonitorState *state, GError **error)
{
    g_autofree char *question = g_malloc0(QUESTION_BYTES_MAX + 1);
    if (recv(state->reply_socket, question, QUESTION_BYTES_MAX, MSG_WAITALL) > 0)
        return g_steal_pointer(&question);
    fail(error, "no question came");
    return NULL;
}

static bool serve_alert(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    const char *receiver = request->alert.receiver;
    state->callbacks.prepare_alert(state->policy, receiver);
    if (!state_give_up_privilege(state, NULL, error))
        return false;
    g_autofree char *json = receive_question(state, error);
    return json && state->callbacks.send_alert(state->policy, receiver, json, state->is_daemon,
                                               reply, error);
}

static bool serve_follow_home(MonitorState *state, const MonitorRequest *request, GString *reply,
                              GError **error)
{
    return owner_follow_home(state->trees, &request->follow_home, error);
}

static bool serve_ask_model(MonitorState *state, const MonitorRequest *request, GString *reply,
                            GError **error)
{
    const char *key_file = state->policy->model.key_file;
    g_autofree char *key = NULL;
    if (*key_file && !g_file_get_contents(key_file, &key, NULL, error))
        return false;
    state->callbacks.prepare_http();
    if (!state_give_up_privilege(state, NULL, error))
        return false;

    alarm(MODEL_SECONDS);
    g_autofree char *question = receive_question(state, error);
    if (!question)
        return false;

    g_autoptr(GString) response = state->callbacks.ask_model(state->policy, key, question, error);
    if (response)
        g_string_append_len(reply, response->str, (gssize)response->len);
    return response != NULL;
}

static ServeFunc *const servers[REQUEST_KIND_COUNT] = {
    [REQUEST_POLICY] = serve_policy,
    [REQUEST_ADOPT] = serve_adopt,
    [REQUEST_FIND_CGROUPS] = serve_find_cgroups,
    [REQUEST_REMOVE_CGROUP] = serve_remove_cgroup,
    [REQUEST_END_COMMAND] = serve_end_command,
    [REQUEST_LEARN_READERS] = serve_learn_readers,
    [REQUEST_FOLLOW_HOME] = serve_follow_home,
    [REQUEST_ACCOUNT] = serve_account,
    [REQUEST_IS_OF_RUN] = serve_is_of_run,
    [REQUEST_ENVIRONMENT] = serve_environment,
    [REQUEST_SNAPSHOT] = serve_snapshot,
    [REQUEST_PROJECT] = serve_project,
    [REQUEST_PROJECT_FOLDERS] = serve_project_folders,
    [REQUEST_REAL_PATH] = serve_real_path,
    [REQUEST_CHECKOUT] = serve_checkout,
    [REQUEST_SECRET_FILES] = serve_secret_files,
    [REQUEST_SECRET_FILE] = serve_secret_file,
    [REQUEST_SECRET_ENVIRONMENT] = serve_secret_environment,
    [REQUEST_MEMORY_FILES] = serve_memory_files,
    [REQUEST_MEMORY_FILE] = serve_memory_file,
    [REQUEST_HARNESS_FILES] = serve_harness_files,
    [REQUEST_SAVER] = serve_saver,
    [REQUEST_INSPECTOR] = serve_inspector,
    [REQUEST_SAVER_FOR_CALLER] = serve_saver_for_caller,
    [REQUEST_REMOVE_OLD_COPIES] = serve_remove_old_copies,
    [REQUEST_NOTIFY] = serve_notify,
    [REQUEST_ALERT] = serve_alert,
    [REQUEST_ASK_MODEL] = serve_ask_model,
};

/* A helper leaves the terminal's process group, so that Ctrl-C for the agent does not end it. */
static void leave_monitor_behind(void)
{
    setsid();
    prctl(PR_SET_NAME, "sidelight-help");
    sigset_t none;
    sigemptyset(&none);
    signal(SIGALRM, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(HELPER_SECONDS);
}

static _Noreturn void run_helper(MonitorState *state, const MonitorRequest *request, int fd)
{
    leave_monitor_behind();
    state->reply_socket = fd;

    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    g_auto(Owner) owner = {0};
    const OwnerName *name = monitor_request_owner(request);
    state->owner = name ? &owner : NULL;
    if (!name || owner_find(state->trees, *name, &owner, &failure))
        servers[request->kind](state, request, body, &failure);
    else if (owner.is_absent && request->kind == REQUEST_SNAPSHOT)
        g_clear_error(&failure);
    reply_send(fd, body, failure, true);
    _exit(0);
}

static gboolean on_helper_exit(int pidfd, GIOCondition condition, void *running)
{
    siginfo_t ending;
    waitid(P_PIDFD, pidfd, &ending, WEXITED);
    close(pidfd);
    --*(guint *)running;
    return G_SOURCE_REMOVE;
}

static gboolean on_overdue(void *is_overdue)
{
    *(bool *)is_overdue = true;
    return G_SOURCE_CONTINUE;
}

void helpers_await_savers(void)
{
    bool is_overdue = false;
    guint timer = g_timeout_add(SAVER_END_MILLISECONDS, on_overdue, &is_overdue);
    while (savers_running > 0 && !is_overdue)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(timer);
}

bool helper_start(MonitorState *state, const MonitorRequest *request, int fd, GError **error)
{
    bool is_saver = request->kind == REQUEST_SAVER || request->kind == REQUEST_INSPECTOR;
    guint *running = is_saver ? &savers_running : &helpers_running;
    if (!servers[request->kind] || *running == (is_saver ? SAVERS_MAX : HELPERS_MAX))
        return fail(error, "the monitor has no helper for that request");

    pid_t pid = fork();
    if (pid < 0)
        return fail(error, "can't start a process: %s", g_strerror(errno));
    if (pid == 0)
        run_helper(state, request, fd);

    int pidfd = pidfd_open(pid, 0);
    if (pidfd >= 0) {
        ++*running;
        g_unix_fd_add(pidfd, G_IO_IN, on_helper_exit, running);
    }
    return true;
}
