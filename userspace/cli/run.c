#include <sys/stat.h>
#include <unistd.h>

#include "correlator/events/run_info.h"
#include "userspace/cli/cli.h"
#include "userspace/cli/run_as_user.h"
#include "userspace/cli/run_hooks.h"
#include "userspace/client/client.h"
#include "userspace/daemon/service.h"
#include "userspace/hook/protocol.h"
#include "userspace/launch/child.h"
#include "userspace/launch/login.h"
#include "userspace/launch/watchdog.h"
#include "userspace/monitor/containment.h"
#include "userspace/monitor/privileges.h"
#include "userspace/monitor/supervisor.h"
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
        !check_choice("fail-on", options.fail_on, FAIL_LEVELS, error))
        return false;
    if (options.observe && options.contain)
        return fail(error, "--observe denies nothing, so it can't go with --contain");
    if (options.ring_kib < 4 || options.ring_kib > 1 << 20 ||
        (options.ring_kib & (options.ring_kib - 1)))
        return fail(error, "--ring-kib is %d, expected a power of two from 4 to 1048576",
                    options.ring_kib);
    return true;
}

/* The first given option that would change how the system's daemon judges the user, or NULL. */
static const char *option_that_needs_root(const Call *call)
{
    const struct {
        const char *name;
        bool given;
    } list[] = {
        {"observe", options.observe},
        {"user", options.user},
        {"agent", options.agent},
        {"backend", options.backend},
        {"store", call->store},
        {"policy", call->policy},
        {"ring-kib", options.ring_kib != SENSOR_RING_KIB},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(list); i++)
        if (list[i].given)
            return list[i].name;
    return NULL;
}

static int run_without_root(const Call *call, GError **error)
{
    const char *option = option_that_needs_root(call);
    if (option) {
        fail(error, "--%s needs root; try: sudo sidelight run --%s ...", option, option);
        return EXIT_BAD_INPUT;
    }
    RunEnding ending = {.fail_on = options.fail_on, .allowed_gaps = options.allowed_gaps};
    return run_as_user(
        call->words,
        &(RunInfo){.contain = options.contain, .untrusted_prompt = options.untrusted_prompt},
        ending, error);
}

/* One use of `run`. It is the client of a daemon: the system's, or one that it hosts itself. */
typedef struct {
    const Call *call;
    Policy *policy;
    ChildSetup child;
    bool observe, contain;
    Service *hosted;    /* or NULL */
    char *unsupervised; /* see RunInfo */
} Launch;

/* Whether the user owns the file's folder or can write to it, and so could replace the file. */
static bool can_replace(const Account *account, const char *file)
{
    g_autofree char *real = realpath(file, NULL);
    g_autofree char *folder = g_path_get_dirname(real ?: file);
    struct stat status;
    if (account->uid == 0 || stat(folder, &status) < 0)
        return false;
    if (status.st_uid == account->uid || (status.st_mode & S_IWOTH))
        return true;
    return status.st_gid == account->gid && (status.st_mode & S_IWGRP);
}

/* A run with its own store, policy, back end or ring needs a sensor of its own. */
static bool can_use_system_daemon(const Launch *self)
{
    if (self->call->store || self->call->policy || options.backend ||
        options.ring_kib != SENSOR_RING_KIB)
        return false;
    g_autoptr(Client) daemon = client_new(SYSTEM_SOCKET, NULL);
    return daemon != NULL;
}

/* Any profile may turn out to apply, because the harness is known only once it reports. */
static bool may_be_contained(const Launch *self)
{
    bool may = self->contain;
    EACH (const Profile, profile, self->policy->profiles)
        may |= profile->contain && !self->observe;
    return may;
}

static Service *host_daemon(const Launch *self, GError **error)
{
    g_autofree char *layers = policy_folder_of(self->call->policy);
    const char *guarded[] = {SYSTEM_POLICY_FOLDER, self->call->policy, layers, NULL};
    ServiceSetup setup = {
        .sensor = {options.backend, options.ring_kib, .contain = may_be_contained(self)},
        .policy = self->policy,
        .socket = mount_namespace_socket(self->child.mounts),
        .store = self->call->store ?: SYSTEM_STORE,
        .guarded = guarded,
        .lock = -1};
    return service_new(&setup, error);
}

static bool begin_watch(const Launch *self, WatchedRun *watched, GError **error)
{
    const Account *account = self->child.account;
    if (!cgroup_note_owner(self->child.cgroup, account->uid, account->home, error))
        return false;
    g_autoptr(Client) daemon = client_new(watched->socket, error);
    if (!daemon)
        return false;

    RunInfo run = {
        .agent = options.agent,
        .observe = options.observe,
        .contain = self->contain,
        .untrusted_prompt = options.untrusted_prompt,
        .snapshot = {.uid = account->uid, .home = account->home},
        .unsupervised = self->unsupervised,
        .store_writable = self->hosted && can_replace(account, self->call->store ?: SYSTEM_STORE),
    };
    Json *request = client_request_new("watch");
    json_put_text(request, "cgroup", self->child.cgroup->path);
    run_info_write(&run, json_put(request, "run", json_object_new_object()));
    client_tell(daemon, request);
    if (self->hosted)
        monitor_serve_until_readable(client_fd(daemon));

    g_autoptr(Json) reply = client_receive(daemon, error);
    watched->run = field_int(reply, "run");
    watched->tree = (guint32)field_int(reply, "tree");
    return reply != NULL;
}

static bool begin_containment(const Launch *self, guint tree, GError **error)
{
    g_autofree char *cwd = realpath(".", NULL);
    g_auto(UserFiles) files = {0};
    if (!user_files_open(&files, 0, error))
        return false;
    Containment containment = {tree, &files, self->child.account->home, cwd ?: "/",
                               g_environ_getenv(self->child.environment, "PATH")};
    return containment_begin(monitor_sensor(service_monitor(self->hosted)), self->policy,
                             &containment, error);
}

static int run_watched(const Launch *self, GError **error)
{
    WatchedRun watched = {mount_namespace_socket(self->child.mounts)};
    if (!begin_watch(self, &watched, error))
        return EXIT_BAD_INPUT;
    if (self->hosted && may_be_contained(self) && !begin_containment(self, watched.tree, error))
        return EXIT_BAD_INPUT;

    pid_t child = child_start(&self->child);
    if (!privileges_keep_for_monitor(true, error))
        return EXIT_BAD_INPUT;
    int status = child_wait(child);
    cgroup_empty(self->child.cgroup);

    RunEnding ending = {watched, self->call->store, options.fail_on, options.allowed_gaps,
                        self->hosted ? monitor_sensor(service_monitor(self->hosted)) : NULL};
    bool passed = run_ending_conclude(&ending);
    return status == 0 && !passed ? EXIT_CHECK_FAILED : status;
}

/* With the tracepoint back end, it takes a supervisor to refuse a change to a file. */
static int run_supervised(Launch self, GError **error)
{
    const Sensor *sensor = self.hosted ? monitor_sensor(service_monitor(self.hosted)) : NULL;
    int judge = self.observe ? -1 : sensor_open_judge(sensor);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Supervisor) supervisor = judge < 0 ? NULL : supervisor_start(judge, &failure);
    g_autofree char *why =
        failure
            ? g_strconcat("a process is ended only after it has changed a protected file, because ",
                          failure->message, NULL)
            : NULL;
    self.child.supervisor_channel = supervisor ? supervisor_channel(supervisor) : -1;
    self.unsupervised = why;
    return run_watched(&self, error);
}

static int launch(Launch self, GError **error)
{
    bool is_guest = can_use_system_daemon(&self);
    g_autoptr(Cgroup) cgroup = cgroup_create(error);
    g_autoptr(MountNamespace) mounts =
        cgroup ? mount_namespace_new(is_guest ? SYSTEM_SOCKET : NULL, error) : NULL;
    if (!mounts || !run_hooks_add_settings(mounts, self.observe, error))
        return EXIT_BAD_INPUT;
    g_autoptr(Watchdog) watchdog = watchdog_start(cgroup, mounts, error);
    if (!watchdog)
        return EXIT_BAD_INPUT;

    g_auto(GStrv) environment = run_hooks_environment(self.child.environment, mounts, self.observe);
    self.child.environment = environment;
    self.child.cgroup = cgroup;
    self.child.mounts = mounts;
    if (is_guest)
        return run_supervised(self, error);

    g_autoptr(Service) service = host_daemon(&self, error);
    self.hosted = service;
    return service ? run_supervised(self, error) : EXIT_BAD_INPUT;
}

/* The agent must not run as the worker's user, because it could then kill the worker. */
static Account *find_agent_account(GError **error)
{
    g_autoptr(Account) account = account_find(options.user, error);
    g_autoptr(Account) worker = account_of_worker();
    if (account && account->uid == worker->uid) {
        fail(error, "the user %s is Sidelight's own; name another with --user", account->name);
        return NULL;
    }
    return g_steal_pointer(&account);
}

static int run(const Call *call, GError **error)
{
    if (!check_options(call, error))
        return EXIT_BAD_INPUT;
    if (geteuid() != 0)
        return run_without_root(call, error);

    g_autoptr(Policy) policy = call_policy(call, error);
    g_autoptr(Account) account = policy ? find_agent_account(error) : NULL;
    if (!account)
        return EXIT_BAD_INPUT;
    g_auto(GStrv) environment = login_environment(account);
    g_autofree char *program = login_find_program(account, call->words[0], &environment, error);
    if (!program)
        return EXIT_BAD_INPUT;

    const Profile *profile = policy_profile(policy, options.agent ?: "");
    bool observe = options.observe || profile->mode == MODE_OBSERVE;
    bool contain = (options.contain || profile->contain) && !observe;
    g_auto(HarnessCommand) command = harness_command_new(call->words, NULL, NULL);
    run_hooks_keep_in_process(&command);
    g_auto(GStrv) words = harness_command_words(&command);
    child_block_signals();
    return launch((Launch){call, policy, {program, words, environment, account}, observe, contain},
                  error);
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("observe", &options.observe, "Decide and record, but deny and refuse nothing"),
    FLAG_OPTION("contain", &options.contain,
                "Hold it to the policy's egress, and seal it once a secret is read"),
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
    "Exits with the command's status. With the daemon up it needs no root. With root,\nprocesses "
    "that it leaves behind are ended.",
    "sudo sidelight run -- claude",
    TAKES_STORE | TAKES_POLICY | KEEPS_ROOT,
    1,
    -1,
    entries,
    run,
};
