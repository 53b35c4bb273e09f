#include "userspace/monitor/hold_requests.h"

#include <errno.h>
#include <signal.h>

#include "userspace/monitor/sockets.h"

static void push_stream(const MonitorState *state, const AnswerHoldRequest *answer)
{
    const HoldTicket *hold = &answer->hold;
    g_auto(Descriptor) fd =
        socket_borrow(state->trees, answer->process, hold->socket, hold->descriptor);
    socket_push(fd);
}

/*
 * A process that is not in the tree is left alone. The answer still goes to the kernel, because the
 * data of a process that has ended may be waiting for it.
 */
bool serve_answer_hold(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    const AnswerHoldRequest *answer = &request->answer_hold;
    pid_t pid = trees_has_member(state->trees, answer->process) ? answer->process.pid : 0;
    const HoldTicket *hold = &answer->hold;
    if (!sensor_answer_hold(state->sensor, pid, answer->bits, hold))
        return fail(error, "the kernel takes no answer: %s", g_strerror(errno));

    if (hold->kind == HOLD_PROCESS && pid && sensor_end_pause(state->sensor, pid))
        kill(pid, SIGCONT);
    else if (hold->kind == HOLD_STREAM && (answer->bits & HOLD_PASSES))
        push_stream(state, answer);
    else if (hold->kind == HOLD_DATAGRAM)
        datagrams_settle(state->datagrams);
    return true;
}

bool serve_shut_socket(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    const ShutSocketRequest *shut = &request->shut_socket;
    g_auto(Descriptor) fd =
        socket_borrow(state->trees, shut->process, shut->socket, shut->descriptor);
    if (fd < 0)
        return (errno != EPERM && errno != ENOSYS) ||
               fail(error, "the kernel does not let the sensor close a socket of process %d",
                    shut->process.pid);
    socket_shut(fd);
    return true;
}

bool serve_open_questions(MonitorState *state, const MonitorRequest *request, GString *reply,
                          GError **error)
{
    datagrams_list_questions(state->datagrams, request->tree.number, reply);
    return true;
}

bool serve_guard_member(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    return !trees_has_member(state->trees, request->member) ||
           daemon_cgroup_guard_process(state->cgroup, state->cgroup_mount, state->sensor,
                                       request->member.pid, error);
}
