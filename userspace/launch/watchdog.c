#include "userspace/launch/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "correlator/base/log.h"

struct Janitor {
    pid_t pid;
    int lifeline;
};

static _Noreturn void attend(int lifeline, Cgroup *cgroup, Stage *stage)
{
    char byte;
    setsid();
    prctl(PR_SET_NAME, "run-janitor"); /* so that `pkill sidelight` spares it */
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    guint count = cgroup_empty(cgroup);
    cgroup_destroy(cgroup);
    stage_free(stage);
    if (count)
        log_message("the sensor was killed, so the agent's processes were ended too");
    _exit(0);
}

Janitor *janitor_hire(Cgroup *cgroup, Stage *stage, GError **error)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0) {
        fail(error, "can't start a process: %s", g_strerror(errno));
        return NULL;
    }
    close(ends[pid == 0]);
    if (pid == 0)
        attend(ends[0], cgroup, stage);
    Janitor *self = g_new(Janitor, 1);
    *self = (Janitor){pid, ends[1]};
    return self;
}

void janitor_dismiss(Janitor *self)
{
    kill(self->pid, SIGKILL);
    waitpid(self->pid, NULL, 0);
    close(self->lifeline);
    g_free(self);
}
