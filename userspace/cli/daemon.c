#include <fcntl.h>
#include <glib-unix.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "userspace/cli/cli.h"
#include "userspace/cli/mode_marks.h"
#include "userspace/daemon/service.h"
#include "userspace/hook/protocol.h"
#include "userspace/monitor/privileges.h"

/* The worker of a daemon that was killed holds the lock for a moment longer. */
#define LOCK_PATIENCE SECOND
#define LOCK_RETRY (SECOND / 100)

/*
 * This is more pings than a worker may miss, so a stuck worker is replaced before systemd restarts
 * the whole daemon.
 */
#define PINGS_PER_WATCHDOG_PERIOD 6

static struct {
    char *socket, *backend;
    gboolean unload;
} options;

typedef struct {
    const Call *call;
    Monitor *monitor;
    const char *socket;
    bool stopping;
} Daemon;

static void reload(const Daemon *self)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Policy) policy = call_policy(self->call, &error);
    if (!policy || !monitor_set_policy(self->monitor, policy, &error)) {
        log_message("%s; the policy stays as it was", error->message);
        return;
    }
    if (streq(self->socket, SYSTEM_SOCKET))
        publish_mode(policy);
}

static gboolean on_signal(int fd, GIOCondition condition, void *data)
{
    Daemon *self = data;
    struct signalfd_siginfo signal;
    while (read(fd, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGHUP)
            reload(self);
        else
            self->stopping = true;
    }
    return G_SOURCE_CONTINUE;
}

/* GLib's own signal sources would start a thread, and the monitor must have only one. */
static int hold_back_signals(GError **error)
{
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    int fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        fail(error, "can't wait for signals: %s", g_strerror(errno));
    return fd;
}

static gboolean on_watchdog_time(void *monitor)
{
    if (monitor_ping(monitor))
        sd_notify(false, "WATCHDOG=1");
    return G_SOURCE_CONTINUE;
}

/* Returns a descriptor that holds the lock on the socket's folder, or -1. */
static int claim_folder(const char *socket, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(socket);
    if (mkdir(folder, 0755) == 0)
        chmod(folder, 0755);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        fail(error, "can't make %s: %s", folder, g_strerror(errno));
        return -1;
    }

    for (Micros waited = 0; waited < LOCK_PATIENCE; waited += LOCK_RETRY) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return fd;
        g_usleep(LOCK_RETRY);
    }
    fail(error, "a daemon is running in %s already", folder);
    close(fd);
    return -1;
}

static Service *start(const Daemon *self, Policy *policy, GError **error)
{
    int lock = claim_folder(self->socket, error);
    if (lock < 0)
        return NULL;

    g_autofree char *folder = g_path_get_dirname(self->socket);
    g_autofree char *layers = policy_folder_of(self->call->policy);
    const char *guarded[] = {SYSTEM_POLICY_FOLDER, OBSERVING_MARK, self->call->policy, layers,
                             NULL};
    ServiceSetup setup = {.sensor = {options.backend, SENSOR_RING_KIB, folder},
                          .policy = policy,
                          .socket = self->socket,
                          .store = self->call->store ?: SYSTEM_STORE,
                          .guarded = guarded,
                          .lock = lock};
    return service_new(&setup, error);
}

static void serve(Daemon *self, int signals)
{
    guint carried_on = monitor_runs_carried_on(self->monitor);
    log_message("listening on %s with the %s back end; %u run%s carried on", self->socket,
                sensor_backend(monitor_sensor(self->monitor)), carried_on, plural(carried_on));
    sd_notify(false, "READY=1");

    guint signal_source = g_unix_fd_add(signals, G_IO_IN, on_signal, self);
    guint watchdog_source = 0;
    uint64_t period;
    if (sd_watchdog_enabled(false, &period) > 0)
        watchdog_source = g_timeout_add(period / 1000 / PINGS_PER_WATCHDOG_PERIOD, on_watchdog_time,
                                        self->monitor);
    while (!self->stopping)
        g_main_context_iteration(NULL, TRUE);

    sd_notify(false, "STOPPING=1");
    g_source_remove(signal_source);
    g_clear_handle_id(&watchdog_source, g_source_remove);
}

static int run(const Call *call, GError **error)
{
    if (!check_choice("backend", options.backend, sensor_backends, error))
        return EXIT_BAD_INPUT;
    if (geteuid() != 0) {
        fail(error, "loading BPF programs needs root; try: sudo sidelight daemon");
        return EXIT_BAD_INPUT;
    }

    Daemon daemon = {call, .socket = options.socket ?: SYSTEM_SOCKET};
    g_autoptr(Policy) policy = call_policy(call, error);
    int signals = policy ? hold_back_signals(error) : -1;
    g_autoptr(Service) service = signals >= 0 ? start(&daemon, policy, error) : NULL;
    if (!service)
        return EXIT_BAD_INPUT;

    daemon.monitor = service_monitor(service);
    if (options.unload) {
        monitor_stop(daemon.monitor, CONTROL_UNLOAD);
        return EXIT_DONE;
    }
    if (!privileges_keep_for_monitor(false, error))
        return EXIT_BAD_INPUT;
    if (streq(daemon.socket, SYSTEM_SOCKET))
        publish_mode(policy);
    serve(&daemon, signals);
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("socket", &options.socket, "PATH", "Listen here, not on " SYSTEM_SOCKET),
    TEXT_OPTION("backend", &options.backend, "NAME",
                "Use lsm or tracepoint, not the best that works"),
    FLAG_OPTION("unload", &options.unload,
                "End the runs that a stopped daemon left, and remove its sensor"),
    {0},
};

const Command command_daemon = {
    "daemon",
    "",
    "Guard every harness on this host whose hook calls in.\n"
    "SIGHUP reloads the policy. If it stops while sessions run, the next one carries them on.",
    "sudo sidelight daemon",
    TAKES_STORE | TAKES_POLICY | KEEPS_ROOT,
    0,
    0,
    entries,
    run,
};
