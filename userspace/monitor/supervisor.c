#include "userspace/monitor/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "userspace/launch/descriptors.h"
#include "userspace/launch/held_calls.h"
#include "userspace/launch/held_paths.h"
#include "userspace/monitor/privileges.h"
#include "userspace/probe/descriptor_passing.h"

/* Since Linux 6.6. The caller and the supervisor then take turns on one CPU, which is far faster.
 */
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

/* Several, so that one slow file system does not hold up all calls. */
#define THREADS 4

struct Supervisor {
    pid_t pid;
    int channel;
};

typedef struct {
    int listener, judge;
} Post;

/* An upgrade gives the system's daemon a new sensor, which the old program knows nothing of. */
static int ask(const Post *post, const struct file_question *question)
{
    int verdict = sensor_ask_judge(post->judge, question);
    int newer = verdict & VERDICT_STRANGER ? sensor_open_judge(NULL) : -1;
    if (newer < 0)
        return verdict;
    verdict = sensor_ask_judge(newer, question);
    if (!(verdict & VERDICT_STRANGER))
        dup3(newer, post->judge, O_CLOEXEC);
    close(newer);
    return verdict;
}

/* The change that the call would make to what was found, or CHANGE_COUNT if it will just fail. */
static enum file_change change_of(const HeldCall *call, const HeldPath *file)
{
    if (file->is_new)
        return call->if_new;
    return call->if_existing;
}

static struct found_file describe(const HeldPath *path)
{
    return (struct found_file){path->descriptor, path->is_new ? (guintptr)path->name : 0};
}

static int judge_call(const Post *post, const HeldCall *call, int process)
{
    g_auto(HeldPath) file = {-1};
    g_auto(HeldPath) destination = {-1};
    int error = held_path_find(&file, call->pid, process, call->file);
    if (!error && call->destination.address)
        error = held_path_find(&destination, call->pid, process, call->destination);

    /* The caller will get the same error. After any other, the sensor is left to judge the call. */
    if (error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG || error == EBADF)
        return 0;
    if (error)
        return ask(post, &(struct file_question){process, CHANGE_COUNT});

    bool will_fail = change_of(call, &file) == CHANGE_COUNT ||
                     (destination.descriptor >= 0 && !destination.is_new && !call->may_replace);
    if (will_fail)
        return 0;
    return ask(post, &(struct file_question){process, change_of(call, &file), describe(&file),
                                             describe(&destination)});
}

/* Returns the error with which to refuse the call, or 0. */
static int decide(const Post *post, const struct seccomp_notif *notice)
{
    HeldCall call;
    if (!held_call_read(notice, &call))
        return 0;
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d", call.pid);
    int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (process < 0)
        return 0;
    int verdict = judge_call(post, &call, process);
    close(process);

    /* While the notice is valid its process waits, so the pid is still that one's. */
    if ((verdict & VERDICT_END) &&
        ioctl(post->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice->id) == 0)
        kill(call.pid, SIGKILL);
    if (!(verdict & VERDICT_REFUSE))
        return 0;
    return call.if_existing == CHANGE_LINK ? EXDEV : EPERM;
}

static bool has_hung_up(int listener)
{
    GPollFD state = {listener, G_IO_IN};
    return g_poll(&state, 1, 0) > 0 && (state.revents & G_IO_HUP);
}

static void *serve(void *data)
{
    const Post *post = data;
    for (;;) {
        struct seccomp_notif notice = {0};
        if (ioctl(post->listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0) {
            if ((errno != EINTR && errno != ENOENT) || has_hung_up(post->listener))
                return NULL;
            continue;
        }
        int error = decide(post, &notice);
        struct seccomp_notif_resp answer = {notice.id, .error = -error,
                                            .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        ioctl(post->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

/* If this process dies, the kernel fails each held call. So nothing is lost, and nothing hangs. */
static _Noreturn void supervise(int channel, int judge)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "run-supervisor");
    descriptors_close_all_but((int[]){channel, judge}, 2);

    char byte;
    Post post = {-1, judge};
    receive_with_descriptor(channel, &byte, 1, 0, &post.listener);
    if (post.listener < 0 || !privileges_keep_for_supervisor(NULL))
        _exit(1);
    ioctl(post.listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);

    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&thread, NULL, serve, &post) != 0 && i == 0)
            _exit(1);
    while (read(channel, &byte, 1) < 0 && errno == EINTR)
        continue;
    _exit(0);
}

/* A filter can't be taken off again, so a process of its own tries it. Returns 0 or the error. */
static int try_filter(void)
{
    int status = 0;
    pid_t pid = fork();
    if (pid == 0)
        _exit(held_calls_filter() < 0 ? errno : 0);
    return pid < 0 || waitpid(pid, &status, 0) < 0 ? errno : WEXITSTATUS(status);
}

Supervisor *supervisor_start(int judge, GError **error)
{
    int ends[2];
    int refusal = try_filter();
    if (!refusal && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        refusal = errno;
    if (refusal) {
        close(judge);
        fail(error, "the kernel gives `run` no seccomp listener (%s)", g_strerror(refusal));
        return NULL;
    }

    pid_t pid = fork();
    if (pid == 0)
        supervise(ends[0], judge);
    if (pid < 0)
        fail(error, "can't start a process: %s", g_strerror(errno));
    close(judge);
    close(ends[0]);
    if (pid > 0)
        return g_memdup2(&(Supervisor){pid, ends[1]}, sizeof(Supervisor));
    close(ends[1]);
    return NULL;
}

void supervisor_stop(Supervisor *self)
{
    kill(self->pid, SIGKILL);
    waitpid(self->pid, NULL, 0);
    close(self->channel);
    g_free(self);
}

int supervisor_channel(const Supervisor *self)
{
    return self->channel;
}
