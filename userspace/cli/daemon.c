#include "userspace/daemon/daemon.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "userspace/cli/cli.h"
#include "userspace/daemon/privileges.h"
#include "userspace/hook/protocol.h"

static struct {
    char *socket, *backend;
    gboolean unload;
} options;

typedef struct {
    const Call *call;
    Daemon *daemon;
    const char *socket;
    bool stopping;
} Service;

static gboolean on_stop(void *data)
{
    ((Service *)data)->stopping = true;
    return G_SOURCE_CONTINUE;
}

static gboolean on_reload(void *data)
{
    const Service *service = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Policy) policy = call_policy(service->call, &error);
    if (!policy || !daemon_set_policy(service->daemon, policy, &error)) {
        log_message("%s; the policy stays as it was", error->message);
        return G_SOURCE_CONTINUE;
    }
    if (streq(service->socket, SYSTEM_SOCKET))
        publish_mode(policy);
    log_message("reloaded the policy");
    return G_SOURCE_CONTINUE;
}

/* The lock lasts as long as the process. */
static bool claim_folder(const char *socket, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(socket);
    if (geteuid() != 0)
        return fail(error, "loading BPF programs needs root; try: sudo sidelight daemon");
    if (mkdir(folder, 0755) == 0)
        chmod(folder, 0755);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail(error, "can't make %s: %s", folder, g_strerror(errno));
    return flock(fd, LOCK_EX | LOCK_NB) == 0 ||
           fail(error, "a daemon is running in %s already", folder);
}

static int run(const Call *call, GError **error)
{
    Service service = {call, .socket = options.socket ?: SYSTEM_SOCKET};
    bool ready = check_choice("backend", options.backend, sensor_backends, error) &&
                 claim_folder(service.socket, error);
    g_autoptr(Policy) policy = ready ? call_policy(call, error) : NULL;
    g_autoptr(Store) store = policy ? call_store(call, true, error) : NULL;
    if (!store)
        return EXIT_BAD_INPUT;
    signal(SIGPIPE, SIG_IGN);
    g_unix_signal_add(SIGTERM, on_stop, &service);
    g_unix_signal_add(SIGINT, on_stop, &service);
    g_unix_signal_add(SIGHUP, on_reload, &service);
    const char *guarded[] = {SYSTEM_POLICY_FOLDER, OBSERVING_MARK, call->policy, NULL};
    DaemonSetup setup = {store,           policy,          service.socket, guarded,
                         options.backend, SENSOR_RING_KIB, .lasting = true};
    g_autoptr(Daemon) daemon = service.daemon = daemon_new(&setup, error);
    if (!daemon)
        return EXIT_BAD_INPUT;
    if (options.unload) {
        daemon_abandon(daemon);
        return EXIT_DONE;
    }
    if (!privileges_drop(error))
        return EXIT_BAD_INPUT;
    if (streq(service.socket, SYSTEM_SOCKET))
        publish_mode(policy);
    log_message("listening on %s with the %s back end; %u run%s carried on", service.socket,
                sensor_backend(daemon->sensor), daemon->watches->len, plural(daemon->watches->len));
    while (!service.stopping)
        g_main_context_iteration(NULL, TRUE);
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
    TAKES_STORE | TAKES_POLICY,
    0,
    0,
    entries,
    run,
};
