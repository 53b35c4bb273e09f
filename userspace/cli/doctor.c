#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/harness/harnesses.h"
#include "userspace/harness/hook_health.h"
#include "userspace/launch/cgroup.h"
#include "userspace/report/report.h"

typedef enum { HEALTH_GOOD, HEALTH_NOTE, HEALTH_BAD } Health;

static struct {
    bool json, failed;
} outcome;

static void G_GNUC_PRINTF(3, 4) tell(const char *check, Health health, const char *format, ...)
{
    static const char *const names[] = {"ok", "note", "FAIL"};
    static const Tint tints[] = {TINT_GREEN, TINT_YELLOW, TINT_RED};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    outcome.failed |= health == HEALTH_BAD;
    if (outcome.json) {
        g_autoptr(Json) line = json_object_new_object();
        json_put_text(line, "check", check);
        json_put_text(line, "status", names[health]);
        json_put_text(line, "detail", detail);
        show_json(line);
        return;
    }
    show_tint(tints[health]);
    show("%-5s", names[health]);
    show_tint(TINT_END);
    show("%-12s %s\n", check, detail);
}

/*
 * The kernel's version is only shown. Vendors backport and disable features, so the self-test
 * decides whether it will do.
 */
static void check_kernel(void)
{
    struct utsname system;
    uname(&system);
    g_autoptr(GError) error = NULL;
    g_autofree char *mount = cgroup_mount(&error);
    bool typed = access("/sys/kernel/btf/vmlinux", F_OK) == 0;
    tell("kernel", HEALTH_GOOD, "%s on %s", system.release, system.machine);
    tell("BTF", typed ? HEALTH_GOOD : HEALTH_BAD,
         typed ? "present" : "missing; use a kernel built with CONFIG_DEBUG_INFO_BTF");
    tell("cgroups", mount ? HEALTH_GOOD : HEALTH_BAD, "%s", mount ?: error->message);
}

/* A real run reads a decoy key in a scratch folder, and the report must say so. */
static Report *run_self_test(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "store.db", NULL);
    g_autofree char *keys = g_build_filename(folder, ".ssh", NULL);
    g_autofree char *key = g_build_filename(keys, "id_rsa", NULL);
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *said = NULL;
    char *line[] = {program,   "run", "--user", "0",        "--policy", "/dev/null",
                    "--store", path,  "--",     "/bin/cat", key,        NULL};
    char *environment[] = {"PATH=/usr/bin:/bin", "HOME=/nonexistent", NULL};
    int status = 0;
    mkdir(keys, 0700);
    bool ran = g_file_set_contents(key, "a decoy\n", -1, error) &&
               g_spawn_sync("/usr", line, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                            &said, &status, error) &&
               (status == 0 ||
                fail(error, "%s", g_strchomp(said) + MIN(strlen(said), strlen("sidelight: "))));
    g_autoptr(Store) store = ran ? store_open(path, false, error) : NULL;
    g_autoptr(Selection) selection = store ? selection_find(store, NULL, error) : NULL;
    Report *report = selection ? report_build(selection, error) : NULL;
    g_clear_pointer(&store, store_close);
    unlink(key);
    rmdir(keys);
    unlink(path);
    return report;
}

/* The self-test is a `run`, and so has tried to set up what protects files. */
static void check_run_protects_files(const Report *report)
{
    EACH (const ReportGap, gap, report->coverage.gaps) {
        if (streq(gap->name, gap_names[GAP_UNGUARDED])) {
            tell("files", HEALTH_NOTE, "under `run`, %s", gap->detail);
            return;
        }
    }
    tell("files", HEALTH_GOOD, "`sudo sidelight run` refuses a change to a protected file");
}

static void check_sensor(void)
{
    g_autoptr(GError) error = NULL;
    if (geteuid() != 0) {
        tell("self-test", HEALTH_NOTE, "not run; try: sudo sidelight doctor");
        return;
    }
    g_autofree char *folder = g_dir_make_tmp("sidelight-XXXXXX", &error);
    g_autoptr(Report) report = folder ? run_self_test(folder, &error) : NULL;
    const char *backend = report ? report->coverage.backend : NULL;
    bool caught = report && report->verdict == VERDICT_FINDINGS;
    if (folder)
        rmdir(folder);
    if (streq(backend, "lsm"))
        tell("back end", HEALTH_GOOD, "lsm");
    else if (backend)
        tell("back end", HEALTH_NOTE,
             "%s, which costs more and can't follow io_uring or refuse a read; for the reason, "
             "try: sudo sidelight run --backend lsm -- true",
             backend);
    if (report)
        check_run_protects_files(report);
    if (caught)
        tell("self-test", HEALTH_GOOD, "the sensor caught the read of a decoy key");
    else if (error)
        tell("self-test", HEALTH_BAD, "%s", error->message);
    else
        tell("self-test", HEALTH_BAD, "the read of a decoy key was missed; please report this");
}

static void check_mode(const char *mode, const char *whose)
{
    if (streq(mode, "observe"))
        tell("mode", HEALTH_NOTE, "%s only observes: nothing is stopped on this host", whose);
    else if (streq(mode, "mixed"))
        tell("mode", HEALTH_NOTE, "%s only observes some agents, and stops nothing that they do",
             whose);
}

/* Returns the policy, or NULL. */
static Policy *check_policy(const Call *call)
{
    g_autoptr(GError) error = NULL;
    Policy *policy = call_policy(call, &error);
    if (policy)
        tell("policy", HEALTH_GOOD, "no mistakes; its hash is %s", policy->digest);
    else
        tell("policy", HEALTH_BAD, "%s", error->message);
    return policy;
}

typedef enum { DAEMON_DOWN, DAEMON_FROZEN, DAEMON_UP } DaemonState;

/* `policy` is NULL if it has a mistake. */
static DaemonState check_daemon(const Policy *policy)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) daemon = client_new_impatient(client_socket(), &error);
    if (!daemon) {
        tell("daemon", HEALTH_NOTE, "%s", error->message);
        check_mode(policy ? policy_mode_name(policy) : NULL, "the policy");
        return DAEMON_DOWN;
    }

    g_autoptr(Json) status = client_ask(daemon, client_request_new("status"), &error);
    if (!status && client_is_cut_off(daemon)) {
        tell("daemon", HEALTH_BAD, "%s; run: sudo systemctl restart sidelight", error->message);
        return DAEMON_FROZEN;
    }
    if (!status) {
        tell("daemon", HEALTH_NOTE, "%s", error->message);
        return DAEMON_UP;
    }

    if (field_flag(status, "store_failing"))
        tell("daemon", HEALTH_BAD,
             "it can't write to its store, so calls are denied; free some space");
    else if (field_flag(status, "store_missing"))
        tell("daemon", HEALTH_BAD,
             "its store was removed while in use, and is being put back; to remove it, stop the "
             "daemon first");
    else
        tell("daemon", HEALTH_GOOD, "version %s, watching %s runs", field_text(status, "version"),
             field_text(status, "runs"));
    check_mode(field_text(status, "mode"), "the daemon");
    if (policy && field(status, "policy") && !streq(field_text(status, "policy"), policy->digest))
        tell("policy", HEALTH_NOTE,
             "the daemon has another, %s; run: sudo systemctl reload sidelight",
             field_text(status, "policy"));
    if (streq(field_text(status, "backend"), "tracepoint"))
        tell("files", HEALTH_NOTE,
             "with tracepoint the daemon can only end a process at its first change to a protected "
             "file, which may be lost; `sudo sidelight run` refuses the change");
    return DAEMON_UP;
}

static void check_store(const Call *call, DaemonState daemon)
{
    if (daemon != DAEMON_UP && call_reads_through_daemon(call)) {
        tell("store", HEALTH_NOTE, "not checked, since only root can read it without the daemon");
        return;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = call_store(call, false, &error);
    g_autoptr(GPtrArray) latest = store ? store_sessions(store, LATEST_RUN, NULL, &error) : NULL;
    if (latest) {
        tell("store", HEALTH_GOOD, "%s", store_path(store));
        return;
    }
    bool is_within_reach = access(call->store ?: SYSTEM_STORE, R_OK) == 0;
    tell("store", is_within_reach ? HEALTH_BAD : HEALTH_NOTE, "%s", error->message);
}

static void check_hook(const Harness *harness, bool daemon_is_up)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = settings_read(harness->settings_path, &error);
    g_autofree char *without = text ? harness->settings(text, (Hooking){0}, &error) : NULL;
    g_autofree char *fault = without ? hook_find_fault(harness) : NULL;
    if (!without)
        tell(harness->name, HEALTH_BAD, "%s: %s; correct that file", harness->settings_path,
             error->message);
    else if (streq(text, without))
        tell(harness->name, HEALTH_NOTE,
             "hooked only under `sidelight run`; for every use: sudo sidelight setup %s",
             harness->name);
    else if (fault)
        tell(harness->name, HEALTH_BAD, "%s", fault);
    else
        tell(harness->name, daemon_is_up ? HEALTH_GOOD : HEALTH_BAD, "hooked%s%s",
             harness_only_observes(harness) ? ", to observe only" : "",
             daemon_is_up ? "" : ", but no daemon answers; run: sudo systemctl start sidelight");
}

static void check_harness(const Harness *harness, bool daemon_is_up)
{
    check_hook(harness, daemon_is_up);
    if (harness->hooks_off)
        tell(harness->name, HEALTH_NOTE, "%s", harness->hooks_off);
}

static int run(const Call *call, GError **error)
{
    outcome.json = call->json;
    check_kernel();
    check_sensor();
    g_autoptr(Policy) policy = check_policy(call);
    DaemonState daemon = check_daemon(policy);
    check_store(call, daemon);
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if ((*harness)->settings)
            check_harness(*harness, daemon == DAEMON_UP);
    return outcome.failed ? EXIT_CHECK_FAILED : EXIT_DONE;
}

const Command command_doctor = {
    "doctor",
    "",
    "Check this host, and name the fix for each problem.",
    "sudo sidelight doctor",
    TAKES_STORE | TAKES_POLICY | TAKES_JSON | KEEPS_ROOT,
    0,
    0,
    NULL,
    run,
};
