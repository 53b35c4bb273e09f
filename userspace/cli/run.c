#include <sys/stat.h>
#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/daemon/containment.h"
#include "userspace/hook/protocol.h"
#include "userspace/launch/child.h"
#include "userspace/launch/watchdog.h"
#include "userspace/probe/host_snapshot.h"
#include "userspace/report/report.h"

static struct {
    char *user, *backend, *agent, *fail_on;
    char **allowed_gaps;
    gboolean observe, contain, untrusted_prompt;
    int ring_kib;
} options = {.ring_kib = SENSOR_RING_KIB};

static bool check_options(const Call *call, GError **error)
{
    if (!check_choice("backend", options.backend, sensor_backends, error) ||
        !check_choice("fail-on", options.fail_on, fail_levels, error))
        return false;
    if (options.observe && options.contain)
        return fail(error, "--observe denies nothing, so it can't go with --contain");
    if (options.ring_kib < 4 || options.ring_kib > 1 << 20 ||
        (options.ring_kib & (options.ring_kib - 1)))
        return fail(error, "--ring-kib is %d, expected a power of two from 4 to 1048576",
                    options.ring_kib);
    return geteuid() == 0 ||
           fail(error, "loading BPF programs needs root; try: sudo sidelight run -- %s",
                call->words[0]);
}

static Json *describe_run(const Account *account, char **environment)
{
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *cwd = g_utf8_make_valid(real ?: folder, -1);
    Json *run = survey_run(account, cwd, environment);
    json_put_text(run, "agent", options.agent);
    json_put_flag(run, "observe", options.observe);
    json_put_flag(run, "untrusted_prompt", options.untrusted_prompt);
    return run;
}

/* Whoever can write to a folder can replace the files in it, unless it is sticky. */
static bool can_replace(const Account *account, const char *file)
{
    g_autofree char *folder = g_path_get_dirname(file);
    struct stat status;
    if (account->uid == 0 || stat(folder, &status) < 0)
        return false;
    return status.st_uid == account->uid || (status.st_mode & S_IWOTH) ||
           (status.st_gid == account->gid && (status.st_mode & S_IWGRP));
}

static char **point_at_hook(char **environment, const MountNamespace *mounts, bool observe)
{
    g_autofree char *path =
        g_strconcat(g_environ_getenv(environment, "PATH") ?: "/usr/local/bin:/usr/bin:/bin", ":",
                    mount_namespace_programs(mounts), NULL);
    environment = g_environ_setenv(environment, "PATH", path, TRUE);
    environment =
        g_environ_setenv(environment, SOCKET_VARIABLE, mount_namespace_socket(mounts), TRUE);
    return observe ? g_environ_setenv(environment, OBSERVE_VARIABLE, "1", TRUE)
                   : g_environ_unsetenv(environment, OBSERVE_VARIABLE);
}

static int conclude(const Call *call, Store *store, gint64 run, int status)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Selection) selection = selection_of_run(store, run, &error);
    g_autoptr(Json) report = selection ? report_build(selection, &error) : NULL;
    if (report)
        report_summarise(report, call->store);
    else
        log_message("%s", error->message);
    bool failed =
        options.fail_on && (!report || report_fails(report, options.fail_on, options.allowed_gaps));
    return status == 0 && failed ? EXIT_CHECK_FAILED : status;
}

/* What both ways of running share. */
typedef struct {
    const Call *call;
    Policy *policy;
    ChildSetup child;
    Json *description;
    bool observe;
} Launch;

static int run_child(const Launch *launch, const MountNamespace *mounts)
{
    ChildSetup child = launch->child;
    child.environment = point_at_hook(g_strdupv(child.environment), mounts, launch->observe);
    child.mounts = mounts;
    int status = child_run(&child);
    g_strfreev(child.environment);
    cgroup_empty(child.cgroup);
    return status;
}

static int run_hosting(const Launch *launch, GError **error)
{
    const Call *call = launch->call;
    g_autoptr(MountNamespace) mounts = mount_namespace_new(NULL, launch->observe, error);
    g_autoptr(Watchdog) watchdog =
        mounts ? watchdog_start((Cgroup *)launch->child.cgroup, mounts, error) : NULL;
    g_autoptr(Store) store = watchdog ? call_store(call, true, error) : NULL;
    if (!store)
        return EXIT_BAD_INPUT;
    const char *guarded[] = {SYSTEM_POLICY_FOLDER, call->policy, NULL};
    bool contain = field_flag(launch->description, "contain");
    DaemonSetup setup = {store,
                         launch->policy,
                         mount_namespace_socket(mounts),
                         guarded,
                         options.backend,
                         options.ring_kib,
                         .contain = contain};
    g_autoptr(Daemon) daemon = daemon_new(&setup, error);
    json_put_flag(launch->description, "store_writable",
                  can_replace(launch->child.account, store_path(store)));
    Watch *watch =
        daemon ? daemon_watch(daemon, launch->child.cgroup->path, launch->description, error)
               : NULL;
    if (!watch || (contain && !containment_begin(daemon, watch, launch->child.environment, error)))
        return EXIT_BAD_INPUT;
    gint64 id = recorder_run(watch->recorder);
    int status = run_child(launch, mounts);
    daemon_unwatch(daemon, watch);
    return conclude(call, store, id, status);
}

static int run_as_guest(const Launch *launch, Client *daemon, GError **error)
{
    g_autoptr(MountNamespace) mounts = mount_namespace_new(SYSTEM_SOCKET, launch->observe, error);
    g_autoptr(Watchdog) watchdog =
        mounts ? watchdog_start((Cgroup *)launch->child.cgroup, mounts, error) : NULL;
    if (!watchdog)
        return EXIT_BAD_INPUT;
    Json *request = client_request_new("watch");
    json_put_text(request, "cgroup", launch->child.cgroup->path);
    json_put(request, "run", json_object_get(launch->description));
    g_autoptr(Json) watch = client_ask(daemon, request, error);
    if (!watch)
        return EXIT_BAD_INPUT;
    int status = run_child(launch, mounts);
    g_autoptr(GError) failure = NULL;
    json_put_copy(request = client_request_new("unwatch"), "run", watch, "run");
    g_autoptr(Json) done = client_ask(daemon, request, &failure);
    g_autoptr(Store) store = done ? store_open(field_text(watch, "store"), false, &failure) : NULL;
    if (store)
        return conclude(launch->call, store, field_int(watch, "run"), status);
    log_message("%s", failure->message);
    return status == 0 && options.fail_on ? EXIT_CHECK_FAILED : status;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Policy) policy = check_options(call, error) ? call_policy(call, error) : NULL;
    g_autoptr(Account) account = policy ? account_find(options.user, error) : NULL;
    if (!account)
        return EXIT_BAD_INPUT;
    g_auto(GStrv) environment = account_environment(account);
    g_autofree char *program = account_find_program(account, call->words[0], &environment, error);
    if (!program)
        return EXIT_BAD_INPUT;

    child_block_signals();
    const Profile *profile = policy_profile(policy, options.agent ?: "");
    g_autoptr(Cgroup) cgroup = cgroup_create(error);
    g_autoptr(Json) description = describe_run(account, environment);
    if (!cgroup)
        return EXIT_BAD_INPUT;
    Launch launch = {call,
                     policy,
                     {program, call->words, environment, account, cgroup},
                     description,
                     options.observe || profile->mode == MODE_OBSERVE};
    bool contain = (options.contain || profile->contain) && !launch.observe;
    json_put_flag(description, "contain", contain);
    /* Whatever sets this run apart from the system's daemon needs a sensor of its own. */
    bool apart = call->store || call->policy || options.backend ||
                 options.ring_kib != SENSOR_RING_KIB || contain;
    g_autoptr(Client) daemon = apart ? NULL : client_new(SYSTEM_SOCKET, NULL);
    return daemon ? run_as_guest(&launch, daemon, error) : run_hosting(&launch, error);
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("observe", &options.observe, "Decide and record, but deny nothing"),
    FLAG_OPTION("contain", &options.contain,
                "Have the kernel refuse egress once a secret has been read"),
    TEXT_OPTION("user", &options.user, "USER", "Run as USER, not as the user behind sudo"),
    TEXT_OPTION("agent", &options.agent, "NAME", "Select this profile, baseline and memory"),
    FLAG_OPTION("untrusted-prompt", &options.untrusted_prompt,
                "Take the objective from the policy alone"),
    TEXT_OPTION("fail-on", &options.fail_on, "LEVEL",
                "Exit with 1 from high, medium or degraded on"),
    LIST_OPTION("allow-gap", &options.allowed_gaps, "NAME", "Don't fail on this gap"),
    TEXT_OPTION("backend", &options.backend, "NAME",
                "Use lsm or tracepoint, not the best that works"),
    NUMBER_OPTION("ring-kib", &options.ring_kib, "N",
                  "Size of the kernel's buffer (" G_STRINGIFY(SENSOR_RING_KIB) ")"),
    {0},
};

const Command command_run = {
    "run",
    "-- COMMAND...",
    "Run a command under the sensor and the gate.\n"
    "Exits with the command's status. Processes that it leaves behind are ended.",
    "sudo sidelight run -- claude",
    TAKES_STORE | TAKES_POLICY,
    1,
    -1,
    entries,
    run,
};
