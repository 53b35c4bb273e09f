#include "userspace/monitor/monitor.h"

#include <errno.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "correlator/base/log.h"
#include "userspace/launch/cgroup.h"
#include "userspace/launch/descriptors.h"
#include "userspace/monitor/helpers.h"
#include "userspace/monitor/pauses.h"
#include "userspace/monitor/privileges.h"
#include "userspace/monitor/quick_requests.h"
#include "userspace/probe/descriptor_passing.h"

#define RESTART_MILLISECONDS 20
#define RESTART_MILLISECONDS_MAX 2000
#define SHORT_LIFE (10 * SECOND)
#define STOP_SECONDS 60
#define PAUSE_CHECK_SECONDS 2
#define MISSED_PINGS_MAX 2

typedef struct {
    pid_t pid; /* 0 while there is none */
    int channel;
    guint channel_source;
    Micros started;
    bool ready;
    guint missed_pings;
} WorkerProcess;

struct Monitor {
    MonitorSetup setup;
    MonitorState state;
    int listener;
    WorkerProcess worker;
    pid_t keeper; /* only a daemon has one */
    guint runs_carried_on;
    guint deaths; /* of workers, in quick succession */
    guint restart_timer, pause_timer;
    bool restarts;      /* a worker that ends is replaced */
    bool leaves_no_run; /* the last one ended all of its runs */
};

static void send_control(const Monitor *self, Control control)
{
    guint8 byte = control;
    if (self->worker.pid)
        send(self->worker.channel, &byte, sizeof byte, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void take_ready(Monitor *self, const MonitorRequest *request)
{
    if (self->worker.ready)
        return;
    self->worker.ready = true;
    self->runs_carried_on = request->ready.runs_carried_on;
    self->setup.worker_is_ready(self->state.callbacks.data);
}

static void serve(Monitor *self, const MonitorRequest *request, gsize size, int fd)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    if (!monitor_request_check(request, size, self->state.cgroup_mount, &failure)) {
        reply_send(fd, body, failure, false);
        return;
    }

    /* The BPF link that refuses reads must outlive the helper, so the monitor makes it. */
    if (request->kind == REQUEST_LEARN_READERS &&
        !sensor_begin_refusing(self->state.sensor, &failure)) {
        reply_send(fd, body, failure, false);
        return;
    }

    ServeFunc *quick = quick_request_server(request->kind);
    if (request->kind == REQUEST_READY)
        take_ready(self, request);
    else if (request->kind == REQUEST_ALIVE)
        self->worker.missed_pings = 0;
    else if (quick)
        quick(&self->state, request, body, &failure);
    else if (helper_start(&self->state, request, fd, &failure))
        return;
    reply_send(fd, body, failure, false);
}

static gboolean on_pause_check(void *data)
{
    Monitor *self = data;
    pauses_settle_overdue(&self->state);
    if (sensor_holds_commands(self->state.sensor))
        return G_SOURCE_CONTINUE;
    self->pause_timer = 0;
    return G_SOURCE_REMOVE;
}

/* A worker has overdue pauses settled as it goes, but one that hangs does not. */
static void watch_pauses(Monitor *self)
{
    if (!self->pause_timer && sensor_holds_commands(self->state.sensor))
        self->pause_timer = g_timeout_add_seconds(PAUSE_CHECK_SECONDS, on_pause_check, self);
}

static gboolean on_request(int channel, GIOCondition condition, void *data)
{
    Monitor *self = data;
    MonitorRequest request;
    int fd;
    ssize_t size =
        receive_with_descriptor(channel, &request, sizeof request, MSG_DONTWAIT | MSG_TRUNC, &fd);
    if (fd >= 0) {
        serve(self, &request, size, fd);
        close(fd);
        watch_pauses(self);
    }

    if (size > 0 || !(condition & G_IO_HUP))
        return G_SOURCE_CONTINUE;
    self->worker.channel_source = 0;
    return G_SOURCE_REMOVE;
}

static _Noreturn void become_worker(const Monitor *self, int channel, pid_t monitor_pid)
{
    /*
     * Only the monitor decides when the worker stops, so the worker blocks the signals of a
     * terminal or of init.
     */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();

    g_autoptr(GError) error = NULL;
    SensorReader *sensor = sensor_reader_new(self->state.sensor, &error);
    if (!sensor) {
        log_message("%s", error->message);
        _exit(WORKER_FAILED);
    }

    const int kept[] = {channel,
                        self->listener,
                        self->state.inotify,
                        sensor_reader_fd(sensor),
                        self->setup.kept_open[0],
                        self->setup.kept_open[1]};
    descriptors_close_all_but(kept, G_N_ELEMENTS(kept));
    WorkerStart start = {{channel},           monitor_pid,        sensor,
                         self->state.policy,  self->state.worker, self->listener,
                         self->state.inotify, self->deaths};
    _exit(self->setup.run_worker(self->state.callbacks.data, &start));
}

static gboolean on_worker_exit(int pidfd, GIOCondition condition, void *data);

static bool start_worker(Monitor *self, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail(error, "can't make the worker's socket: %s", g_strerror(errno));

    pid_t monitor_pid = getpid();
    pid_t pid = fork();
    if (pid == 0)
        become_worker(self, ends[1], monitor_pid);
    int pidfd = pid < 0 ? -1 : pidfd_open(pid, 0);
    int cause = errno;
    close(ends[1]);
    if (pidfd < 0) {
        close(ends[0]);
        return fail(error, "can't start the worker: %s", g_strerror(cause));
    }

    self->worker = (WorkerProcess){pid, ends[0], g_unix_fd_add(ends[0], G_IO_IN, on_request, self),
                                   g_get_monotonic_time()};
    g_unix_fd_add(pidfd, G_IO_IN, on_worker_exit, self);
    return true;
}

static void restart_soon(Monitor *self);

static gboolean on_restart_time(void *data)
{
    Monitor *self = data;
    self->restart_timer = 0;
    g_autoptr(GError) error = NULL;
    if (self->setup.restore_store(self->state.callbacks.data, &error) && start_worker(self, &error))
        return G_SOURCE_REMOVE;

    log_message("%s", error->message);
    self->deaths++;
    restart_soon(self);
    return G_SOURCE_REMOVE;
}

/* Meanwhile the socket stays open, so hooks wait for the new worker and are not turned away. */
static void restart_soon(Monitor *self)
{
    guint delay = MIN(RESTART_MILLISECONDS * self->deaths * self->deaths, RESTART_MILLISECONDS_MAX);
    self->restart_timer = g_timeout_add(delay, on_restart_time, self);
}

static gboolean on_worker_exit(int pidfd, GIOCondition condition, void *data)
{
    Monitor *self = data;
    siginfo_t ending = {0};
    waitid(P_PIDFD, pidfd, &ending, WEXITED);
    close(pidfd);
    g_clear_handle_id(&self->worker.channel_source, g_source_remove);
    close(self->worker.channel);
    self->worker.pid = 0;

    bool exited = ending.si_code == CLD_EXITED;
    self->leaves_no_run = exited && ending.si_status == WORKER_DONE;
    if (!exited)
        log_message("the worker died (%s)", g_strsignal(ending.si_status));
    if (!self->restarts)
        return G_SOURCE_REMOVE;

    /*
     * Only a crash counts towards the back-off. A worker that was killed, or that stopped by
     * itself, did not die of its input.
     */
    bool crashed = exited ? ending.si_status == WORKER_FAILED : ending.si_status != SIGKILL;
    bool was_young = g_get_monotonic_time() - self->worker.started < SHORT_LIFE;
    self->deaths = was_young ? self->deaths + crashed : crashed;
    restart_soon(self);
    return G_SOURCE_REMOVE;
}

/* The socket is bound under another name and renamed, so that hooks never find it missing. */
static int listen_at(const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_autofree char *temporary = g_strconcat(path, ".new", NULL);
    if (g_strlcpy(address.sun_path, temporary, sizeof address.sun_path) >=
        sizeof address.sun_path) {
        fail(error, "can't listen on %s: %s", path, g_strerror(ENAMETOOLONG));
        return -1;
    }

    unlink(temporary);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(temporary, 0666) < 0 ||
        listen(fd, SOMAXCONN) < 0 || rename(temporary, path) < 0) {
        fail(error, "can't listen on %s: %s", path, g_strerror(errno));
        close(fd);
        return -1;
    }
    return fd;
}

Monitor *monitor_new(const MonitorSetup *setup, GError **error)
{
    g_autoptr(Monitor) self = g_new(Monitor, 1);
    *self = (Monitor){*setup, .listener = -1};
    self->state = (MonitorState){setup->callbacks,
                                 .policy = policy_ref(setup->policy),
                                 .worker = account_of_worker(),
                                 .socket = g_strdup(setup->socket),
                                 .cgroup_mount = cgroup_mount(NULL),
                                 .inotify = -1,
                                 .is_daemon = setup->sensor.folder != NULL};
    if (setup->sensor.folder)
        self->state.inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    self->state.sensor = sensor_new(&setup->sensor, setup->policy, error);
    if (!self->state.sensor)
        return NULL;
    self->state.trees = trees_new(self->state.sensor, setup->sensor.folder, error);
    if (!self->state.trees)
        return NULL;
    self->state.datagrams = datagrams_new(self->state.sensor, self->state.trees, error);
    if (!self->state.datagrams)
        return NULL;
    if (self->state.is_daemon && self->state.cgroup_mount)
        self->state.cgroup =
            daemon_cgroup_new(self->state.cgroup_mount, sensor_instance(self->state.sensor));
    if (self->state.is_daemon)
        self->keeper = pauses_start_keeper(&self->state, error);
    if (self->keeper < 0)
        return NULL;
    self->listener = listen_at(setup->socket, error);
    if (self->listener < 0 || !start_worker(self, error))
        return NULL;

    while (self->worker.pid && !self->worker.ready)
        g_main_context_iteration(NULL, TRUE);
    self->restarts = true;
    return self->worker.pid ? g_steal_pointer(&self) : NULL;
}

static gboolean on_readable(int fd, GIOCondition condition, void *is_readable)
{
    *(bool *)is_readable = true;
    return G_SOURCE_REMOVE;
}

void monitor_serve_until_readable(int fd)
{
    bool is_readable = false;
    g_unix_fd_add(fd, G_IO_IN | G_IO_HUP, on_readable, &is_readable);
    while (!is_readable)
        g_main_context_iteration(NULL, TRUE);
}

static gboolean on_stop_overdue(void *data)
{
    const Monitor *self = data;
    kill(self->worker.pid, SIGKILL);
    return G_SOURCE_CONTINUE;
}

void monitor_stop(Monitor *self, Control how)
{
    self->restarts = false;
    g_clear_handle_id(&self->restart_timer, g_source_remove);
    if (!self->worker.pid)
        return;

    /* New callers are refused, and so try again. Those that are waiting are still served. */
    utimensat(AT_FDCWD, self->state.socket, NULL, 0);
    shutdown(self->listener, SHUT_RD);
    send_control(self, how);
    guint timer = g_timeout_add(STOP_SECONDS * 1000, on_stop_overdue, self);
    while (self->worker.pid)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(timer);
    helpers_await_savers();
}

void monitor_free(Monitor *self)
{
    MonitorState *state = &self->state;
    monitor_stop(self, CONTROL_STOP);
    g_clear_handle_id(&self->pause_timer, g_source_remove);
    g_clear_pointer(&state->datagrams, datagrams_free);
    if (state->sensor && (self->leaves_no_run || !sensor_is_attached(state->sensor))) {
        pauses_release_all(state);
        sensor_unpin(state->sensor);
        if (state->trees)
            trees_remove_all(state->trees);
    }
    if (self->keeper > 0)
        pauses_part_with_keeper(state, self->keeper);
    g_clear_pointer(&state->trees, trees_free);
    g_clear_pointer(&state->cgroup, daemon_cgroup_free);
    if (self->listener >= 0 && !self->setup.sensor.folder)
        unlink(state->socket);

    close(self->listener);
    close(state->inotify);
    g_clear_pointer(&state->sensor, sensor_free);
    policy_unref(state->policy);
    account_free(state->worker);
    g_free(state->socket);
    g_free(state->cgroup_mount);
    g_free(self);
}

bool monitor_set_policy(Monitor *self, Policy *policy, GError **error)
{
    if (!sensor_learn_policy(self->state.sensor, policy, error))
        return false;
    policy_unref(self->state.policy);
    self->state.policy = policy_ref(policy);
    send_control(self, CONTROL_RELOAD);
    return true;
}

bool monitor_ping(Monitor *self)
{
    WorkerProcess *worker = &self->worker;
    if (!worker->pid)
        return false;

    bool answered = worker->missed_pings == 0;
    if (worker->missed_pings++ < MISSED_PINGS_MAX) {
        send_control(self, CONTROL_PING);
        return answered;
    }
    log_message("the worker does not answer");
    kill(worker->pid, SIGKILL);
    return false;
}

Sensor *monitor_sensor(const Monitor *self)
{
    return self->state.sensor;
}

guint monitor_runs_carried_on(const Monitor *self)
{
    return self->runs_carried_on;
}
