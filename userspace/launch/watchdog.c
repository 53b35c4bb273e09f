#include "userspace/launch/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "correlator/base/log.h"

struct Watchdog {
    pid_t pid;
    int lifeline;
};

static _Noreturn void wait_and_clear_up(int lifeline, Cgroup *cgroup, MountNamespace *mounts)
{
    char byte;
    setsid();
    prctl(PR_SET_NAME, "run-janitor"); /* so that `pkill sidelight` spares it */
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    guint count = cgroup_empty(cgroup);
    cgroup_destroy(cgroup);
    mount_namespace_free(mounts);
    if (count)
        log_message("the sensor was killed, so the agent's processes were ended too");
    _exit(0);
}

Watchdog *watchdog_start(Cgroup *cgroup, MountNamespace *mounts, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        fail(error, "can't make a pipe: %s", g_strerror(errno));
        return NULL;
    }

    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        wait_and_clear_up(ends[0], cgroup, mounts);
    }
    close(ends[0]);
    if (pid < 0) {
        fail(error, "can't start a process: %s", g_strerror(errno));
        close(ends[1]);
        return NULL;
    }

    Watchdog *self = g_new(Watchdog, 1);
    *self = (Watchdog){pid, ends[1]};
    return self;
}

void watchdog_stop(Watchdog *self)
{
    kill(self->pid, SIGKILL);
    waitpid(self->pid, NULL, 0);
    close(self->lifeline);
    g_free(self);
}
