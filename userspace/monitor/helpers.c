#include "userspace/monitor/helpers.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "userspace/hook/dial.h"
#include "userspace/launch/descriptors.h"
#include "userspace/monitor/adoption.h"
#include "userspace/monitor/containment.h"
#include "userspace/monitor/hold_requests.h"
#include "userspace/monitor/privileges.h"
#include "userspace/monitor/probes.h"

#define HELPERS_MAX 128
#define HELPER_SECONDS 10
#define MODEL_SECONDS 65 /* the policy's own time-out ends it sooner */

/* The descriptor that a helper has its reply on. */
#define REPLY_FD 3

static guint helpers_running;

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
    if (!privileges_give_up(state->worker, NULL, error))
        return false;

    g_auto(GStrv) environment = g_get_environ();
    environment = g_environ_setenv(environment, "SIDELIGHT_REQUEST", request->home, TRUE);
    environment = g_environ_setenv(environment, "SIDELIGHT_SESSION", request->path, TRUE);
    environment = g_environ_setenv(environment, "SIDELIGHT_TEXT", request->text, TRUE);
    char *argv[] = {"/bin/sh", "-c", state->policy->approval.notify, NULL};
    return g_spawn_async("/", argv, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                         error);
}

static char *receive_question(GError **error)
{
    g_autofree char *question = g_malloc0(QUESTION_BYTES_MAX + 1);
    if (recv(REPLY_FD, question, QUESTION_BYTES_MAX, MSG_WAITALL) > 0)
        return g_steal_pointer(&question);
    fail(error, "no question came");
    return NULL;
}

static const Alert *find_receiver(const Policy *policy, const char *name)
{
    EACH (const Alert, receiver, policy->alerts)
        if (streq(receiver->name, name))
            return receiver;
    return NULL;
}

static bool serve_alert(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    const Alert *receiver = find_receiver(state->policy, request->path);
    if (receiver && *receiver->webhook)
        state->callbacks.prepare_http();
    g_autofree char *json =
        privileges_give_up(state->worker, NULL, error) ? receive_question(error) : NULL;
    if (!json)
        return false;
    if (!receiver && *request->path) {
        g_string_append(reply, "the policy no longer has that section");
        return true;
    }

    bool is_final = false;
    g_autoptr(GError) failure = NULL;
    if (state->callbacks.deliver_alert(receiver, json, state->is_daemon, &is_final, &failure))
        return true;
    g_string_append(reply, failure->message);
    return is_final || fail(error, "%s", failure->message);
}

static bool serve_ask_model(MonitorState *state, const MonitorRequest *request, GString *reply,
                            GError **error)
{
    const char *key_file = state->policy->model.key_file;
    g_autofree char *key = NULL;
    if (*key_file && !g_file_get_contents(key_file, &key, NULL, error))
        return false;
    state->callbacks.prepare_http();
    if (!privileges_give_up(state->worker, NULL, error))
        return false;

    alarm(MODEL_SECONDS);
    g_autofree char *question = receive_question(error);
    if (!question)
        return false;

    g_autoptr(GString) response = state->callbacks.ask_model(state->policy, key, question, error);
    if (response)
        g_string_append_len(reply, response->str, (gssize)response->len);
    return response != NULL;
}

static const struct {
    ServeFunc *serve;
    bool uses_sensor; /* or another descriptor of the monitor's */
} helpers[REQUEST_KIND_COUNT] = {
    [REQUEST_POLICY] = {serve_policy},
    [REQUEST_ADOPT] = {serve_adopt, true},
    [REQUEST_FIND_CGROUPS] = {serve_find_cgroups, true},
    [REQUEST_REMOVE_CGROUP] = {serve_remove_cgroup},
    [REQUEST_RULE] = {serve_rule, true},
    [REQUEST_SHUT] = {serve_shut, true},
    [REQUEST_LEARN_READERS] = {serve_learn_readers, true},
    [REQUEST_ACCOUNT] = {serve_account},
    [REQUEST_ENVIRONMENT] = {serve_environment},
    [REQUEST_SNAPSHOT] = {serve_snapshot},
    [REQUEST_SECRET_FILES] = {serve_secret_files},
    [REQUEST_SECRET_FILE] = {serve_secret_file},
    [REQUEST_MEMORY_FILES] = {serve_memory_files},
    [REQUEST_MEMORY_FILE] = {serve_memory_file},
    [REQUEST_HARNESS_FILES] = {serve_harness_files},
    [REQUEST_NOTIFY] = {serve_notify},
    [REQUEST_ALERT] = {serve_alert},
    [REQUEST_ASK_MODEL] = {serve_ask_model},
};

void reply_send(int fd, const GString *body, const GError *failure, bool wait)
{
    const char *bytes = failure ? failure->message : body->str;
    ReplyHeader header = {failure != NULL, failure ? strlen(bytes) : body->len};
    g_autoptr(GString) reply = g_string_new_len((const char *)&header, sizeof header);
    g_string_append_len(reply, bytes, header.length);
    if (wait)
        put_all(fd, reply->str, reply->len, true);
    else
        send(fd, reply->str, reply->len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* It leaves the terminal's process group, so that Ctrl-C for the agent does not end it. */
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
    if (!helpers[request->kind].uses_sensor) {
        sensor_unmap(state->sensor);
        if (fd != REPLY_FD && dup3(fd, REPLY_FD, O_CLOEXEC) < 0)
            _exit(1);
        fd = REPLY_FD;
        descriptors_close_all_but(&fd, 1);
    }

    g_autoptr(GString) body = g_string_new(NULL);
    GError *failure = NULL;
    helpers[request->kind].serve(state, request, body, &failure);
    reply_send(fd, body, failure, true);
    _exit(0);
}

static gboolean on_helper_exit(int pidfd, GIOCondition condition, void *data)
{
    siginfo_t ending;
    waitid(P_PIDFD, pidfd, &ending, WEXITED);
    close(pidfd);
    helpers_running--;
    return G_SOURCE_REMOVE;
}

bool helper_start(MonitorState *state, const MonitorRequest *request, int fd, GError **error)
{
    if (!helpers[request->kind].serve || helpers_running == HELPERS_MAX)
        return fail(error, "the monitor has no helper for that request");

    pid_t pid = fork();
    if (pid < 0)
        return fail(error, "can't start a process: %s", g_strerror(errno));
    if (pid == 0)
        run_helper(state, request, fd);

    int pidfd = pidfd_open(pid, 0);
    if (pidfd >= 0) {
        helpers_running++;
        g_unix_fd_add(pidfd, G_IO_IN, on_helper_exit, NULL);
    }
    return true;
}
