#include "userspace/monitor/command_requests.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "userspace/monitor/privileges.h"

#define NO_VERDICT                                                                                 \
    "sidelight: this command was ended, because the daemon did not judge it in time\n"
#define WRITE_SECONDS 1

bool serve_pass_command(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    const PassCommandRequest *pass = &request->pass_command;
    pid_t pid = pass->process.pid;
    if (!trees_has_member(state->trees, pass->process))
        return true;

    HoldTicket hold = {.ticket.stamp = pass->image};
    guint32 bits = (pass->may_send ? HOLD_JUDGES : 0) | (pass->is_followed ? HOLD_FOLLOWS : 0);
    if (bits && !sensor_answer_hold(state->sensor, pid, bits, &hold))
        return fail(error, "the kernel takes no answer: %s", g_strerror(errno));
    if (sensor_end_pause(state->sensor, pid))
        kill(pid, SIGCONT);
    return true;
}

/*
 * A child with no privilege writes, because some files of /proc check the rights of the writer and
 * not of whoever opened them.
 */
static void write_unprivileged(const MonitorState *state, int fd, const char *text)
{
    struct pollfd output = {fd, POLLOUT};
    if (fd < 0 || poll(&output, 1, 0) != 1)
        return;

    pid_t writer = fork();
    if (writer == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        alarm(WRITE_SECONDS);
        _exit(!privileges_give_up(state->worker, NULL, NULL) || dprintf(fd, "%s", text) < 0);
    }
    if (writer > 0)
        waitpid(writer, NULL, 0);
}

/* A process that can do no harm meanwhile is told first, so that the text is there when its parent
 * goes on. */
static void end_with_words(const MonitorState *state, int process, bool is_harmless,
                           const char *text)
{
    int errors = pidfd_getfd(process, STDERR_FILENO, 0);
    if (!is_harmless)
        pidfd_send_signal(process, SIGKILL, NULL, 0);
    write_unprivileged(state, errors, text);
    pidfd_send_signal(process, SIGKILL, NULL, 0);
    if (errors >= 0)
        close(errors);
}

/* A process that is not in the tree is left alone. It may have just ended. */
bool serve_end_command(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    const EndCommandRequest *end = &request->end_command;
    int process = pidfd_open(end->process.pid, 0);
    if (process < 0 || !trees_has_member(state->trees, end->process))
        return true;

    g_autofree char *text = g_strdup_printf("sidelight: %s\n", end->reason);
    end_with_words(state, process, end->is_harmless, text);
    sensor_end_pause(state->sensor, end->process.pid);
    return true;
}

void command_end_unjudged(const MonitorState *state, pid_t pid)
{
    int process = pidfd_open(pid, 0);
    if (process < 0)
        return;
    end_with_words(state, process, true, NO_VERDICT);
    close(process);
}
