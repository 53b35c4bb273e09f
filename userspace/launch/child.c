#include "userspace/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "correlator/base/log.h"
#include "userspace/launch/held_calls.h"
#include "userspace/launch/login.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

typedef struct {
    pid_t pid;
    int status; /* -1 while it runs */
} Child;

static sigset_t original_mask;

static sigset_t handled_signals(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGCONT, SIGCHLD, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void child_block_signals(void)
{
    sigset_t set = handled_signals();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, &original_mask);
}

static _Noreturn void become(const ChildSetup *setup)
{
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    GError *error = NULL;
    if (!mount_namespace_enter(setup->mounts, &error)) {
        log_message("%s", error->message);
    } else if (!cgroup_enter(setup->cgroup)) {
        log_message("can't enter the cgroup %s: %s", setup->cgroup->path, g_strerror(errno));
    } else if (setup->supervisor_channel >= 0 && !held_calls_hand_over(setup->supervisor_channel)) {
        log_message("can't set the filter that protects files: %s", g_strerror(errno));
    } else if (!login_become(setup->account)) {
        log_message("can't become the user %s: %s", setup->account->name, g_strerror(errno));
    } else {
        execvpe(setup->program, setup->argv, setup->environment);
        int cause = errno;
        log_message("can't run %s as %s: %s; %s", setup->program, setup->account->name,
                    g_strerror(cause),
                    cause == ENOENT ? "check its #! line"
                                    : "check its permissions, or name another --user");
        _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
    }
    _exit(STATUS_CANNOT_RUN);
}

static void reap(Child *child)
{
    int status;
    if (waitpid(child->pid, &status, WNOHANG | WUNTRACED) != child->pid)
        return;
    if (!WIFSTOPPED(status))
        child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    else if (tcgetpgrp(STDIN_FILENO) ==
             getpgrp()) /* the shell waits for this process to stop too */
        raise(SIGTSTP);
}

static gboolean on_signal(int fd, GIOCondition condition, void *data)
{
    Child *child = data;
    struct signalfd_siginfo signal;
    while (child->status < 0 && read(fd, &signal, sizeof signal) == sizeof signal) {
        /* What the terminal sends has reached the child already. */
        bool from_terminal = signal.ssi_code == SI_KERNEL && signal.ssi_signo != SIGHUP;
        if (signal.ssi_signo == SIGCHLD)
            reap(child);
        else if (!from_terminal && signal.ssi_signo != SIGPIPE &&
                 signal.ssi_pid != (guint32)child->pid)
            kill(child->pid, (int)signal.ssi_signo);
    }
    return G_SOURCE_CONTINUE;
}

pid_t child_start(const ChildSetup *setup)
{
    pid_t pid = fork();
    if (pid == 0)
        become(setup);
    if (pid < 0)
        log_message("can't start a process: %s", g_strerror(errno));
    return pid;
}

static _Noreturn void run_when_released(char **words, char **environment, int go_ahead)
{
    char byte;
    if (read(go_ahead, &byte, 1) != 1)
        _exit(STATUS_CANNOT_RUN);

    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    execvpe(words[0], words, environment);
    int cause = errno;
    log_message("can't run %s: %s", words[0], g_strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

pid_t child_start_held(char **words, char **environment, int *go_ahead, GError **error)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid < 0) {
        fail(error, "can't start a process: %s", g_strerror(errno));
        return -1;
    }

    close(ends[pid == 0]);
    if (pid == 0)
        run_when_released(words, environment, ends[0]);
    *go_ahead = ends[1];
    return pid;
}

void child_release(int go_ahead, bool may_run)
{
    if (may_run && write(go_ahead, "", 1) < 0)
        log_message("can't start the command: %s", g_strerror(errno));
    close(go_ahead);
}

int child_wait(pid_t pid)
{
    sigset_t set = handled_signals();
    int signals = pid < 0 ? -1 : signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        return STATUS_CANNOT_RUN;

    Child child = {pid, -1};
    guint source = g_unix_fd_add(signals, G_IO_IN, on_signal, &child);
    while (child.status < 0)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(source);
    close(signals);
    return child.status;
}
