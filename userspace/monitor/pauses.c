#include "userspace/monitor/pauses.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "userspace/hook/protocol.h"
#include "userspace/monitor/command_requests.h"
#include "userspace/probe/procfs.h"

#define SOCKET_PAUSE_MAX (5 * SECOND)
/* Time for the daemon to come back, and as much again for it to catch up. */
#define COMMAND_PAUSE_MAX (2 * RESTART_SECONDS * SECOND)
#define KEEPER_NAP (SECOND / 20)

static bool is_stopped_and_watched(const MonitorState *state, pid_t pid)
{
    g_autofree char *status = procfs_entry(pid, "status", NULL);
    return status && strstr(status, "\nState:\tT") && sensor_tree_of(state->sensor, pid) >= 0;
}

static void settle(const MonitorState *state, PauseLimits limits, bool ends_commands)
{
    g_autoptr(GArray) pauses = sensor_take_pauses(state->sensor, limits);
    for (guint i = 0; i < pauses->len; i++) {
        Pause pause = g_array_index(pauses, Pause, i);
        if (!is_stopped_and_watched(state, pause.pid))
            continue;
        if (pause.awaits_verdict && ends_commands)
            command_end_unjudged(state, pause.pid);
        else
            kill(pause.pid, SIGCONT);
    }
}

void pauses_settle_overdue(const MonitorState *state)
{
    settle(state, (PauseLimits){SOCKET_PAUSE_MAX, COMMAND_PAUSE_MAX}, true);
}

void pauses_release_all(const MonitorState *state)
{
    sensor_stop_holding_commands(state->sensor);
    settle(state, (PauseLimits){0}, false);
}

/* Once the time to answer has run out, the kernel stops no further command. */
static _Noreturn void keep(const MonitorState *state, pid_t monitor)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "pause-keeper"); /* so that `pkill sidelight` spares it */
    sensor_keep_only_pauses(state->sensor);

    struct pollfd ending = {pidfd_open(monitor, 0), POLLIN};
    while (ending.fd >= 0 && getppid() == monitor)
        poll(&ending, 1, -1);

    /* The worker dies just after the monitor, and until then it may renew its time. */
    g_usleep(KEEPER_NAP);
    Micros until = sensor_answers_until(state->sensor);
    while (g_get_monotonic_time() < until + KEEPER_NAP && sensor_holds_commands(state->sensor)) {
        g_usleep(KEEPER_NAP);
        if (sensor_answers_until(state->sensor) != until)
            _exit(0);
    }
    settle(state, (PauseLimits){0}, true);
    _exit(0);
}

pid_t pauses_start_keeper(const MonitorState *state, GError **error)
{
    pid_t monitor = getpid();
    pid_t keeper = fork();
    if (keeper == 0)
        keep(state, monitor);
    if (keeper < 0)
        fail(error, "can't start a process: %s", g_strerror(errno));
    return keeper;
}

void pauses_part_with_keeper(const MonitorState *state, pid_t keeper)
{
    if (!sensor_holds_commands(state->sensor)) {
        kill(keeper, SIGKILL);
        waitpid(keeper, NULL, 0);
        return;
    }

    /* A service manager ends all that is left in the service's own cgroup. */
    if (state->cgroup)
        daemon_cgroup_take_process(state->cgroup, keeper);
}
