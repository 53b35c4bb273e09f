#include "userspace/watch/enrolment.h"

#include <time.h>

#include "correlator/base/log.h"
#include "userspace/watch/hold_answers.h"
#include "userspace/watch/shared_cgroup.h"

/* The family of the store's state that holds the patterns. */
#define CGROUP_PATTERNS "cgroup_pattern"

/* Tells the correlator of the process as if it had just been born. */
static void announce(Watch *watch, const AdoptedProcess *process, Micros time)
{
    const Running *running = &process->running;
    KernelEvent common = {.time = time, .pid = running->pid, .count = 1};

    KernelEvent fork = common;
    fork.kind = KERNEL_FORK;
    fork.parent = runs_find_process(watch_runs(watch), running->parent) ? running->parent : 0;
    fork.started = running->started;
    watch_take_event(watch, &fork);

    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(process->arguments ?: "", &size);
    g_autoptr(GString) block = g_string_new_len((const char *)bytes, (gssize)size);
    g_auto(GStrv) argv = split_block(block->str, block->len);
    KernelEvent exec = common;
    exec.kind = KERNEL_EXEC;
    exec.path = process->exe ?: "";
    exec.argv = argv;
    exec.uid = running->uid;
    exec.changed = process->changed;
    exec.owner = process->owner;
    exec.mode = process->mode;
    watch_take_event(watch, &exec);

    common.kind = KERNEL_CGROUP;
    common.path = process->cgroup;
    if (process->cgroup)
        watch_take_event(watch, &common);
}

static void adopt_running(Watch *watch, Run *run)
{
    MonitorRequest request = {REQUEST_ADOPT, .tree = {run_tree(run)}};
    Micros began = boot_clock();
    g_autoptr(GString) reply = monitor_ask_bytes(run_worker(run)->monitor, &request, NULL, NULL);

    g_auto(Archive) archive = monitor_reply_archive(reply);
    g_autoptr(GPtrArray) processes = adopted_processes_new();
    bool complete = false;
    g_autofree char *unguarded = NULL;
    adopted_processes_archive(processes, &complete, &unguarded, &archive);
    if (unguarded && host_guard_mode(run_host(run), NULL) != GUARD_OFF)
        hold_answers_note_failure(run, unguarded);

    EACH (const AdoptedProcess, process, processes)
        announce(watch, process, began);
    if (!complete || archive.damaged)
        run_note_gap(run, GAP_PROBE, "some processes that were running already may not be watched");
}

/*
 * File times come from a coarse clock that lags. This waits until that clock has passed `time`, so
 * that no file which the agent makes can look older than the run.
 */
static void await_file_clock(Micros time)
{
    for (struct timespec now; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0; g_usleep(500))
        if (now.tv_sec * SECOND + now.tv_nsec / 1000 > time || g_get_real_time() < time)
            return;
}

static void begin(Watch *watch, void *unused)
{
    g_autoptr(GError) failure = NULL;
    Run *run = watch_begin_run(watch, &failure);
    if (!run) {
        watch_fail(watch, failure);
        return;
    }

    if (watch_model(watch)->late)
        adopt_running(watch, run);
    else
        await_file_clock(run_context(run)->started);
    run_commit(run, NULL);
}

static Watch *enrol(WatchTable *table, WatchPlan plan, GError **error)
{
    bool existed;
    plan.begin = begin;
    return watch_table_add(table, &plan, &existed, error);
}

/* If the process is watched already, that watch is returned. */
static Watch *enrol_root(WatchTable *table, const WorkerContext *worker, pid_t pid, bool *existed,
                         GError **error)
{
    ProcessInfo process;
    if (!monitor_process(worker->monitor, pid, &process, error))
        return NULL;
    if (!process.lives) {
        fail(error, "process %d is not running", pid);
        return NULL;
    }
    if (process.tree < 0) {
        WatchPlan plan = {{.late = true}, process.running.uid, TREE_OF_PROCESS, pid, begin};
        return watch_table_add(table, &plan, existed, error);
    }

    *existed = true;
    Watch *watch = watch_table_find(table, process.tree);
    if (!watch)
        fail(error, "refused: the run of process %d has ended", pid);
    return watch;
}

Watch *enrol_process(WatchTable *table, WorkerContext *worker, pid_t pid, GError **error)
{
    bool existed = false;
    g_autoptr(Watch) watch = enrol_root(table, worker, pid, &existed, error);
    if (watch && existed) {
        fail(error, "process %d is watched already", pid);
        return NULL;
    }
    return g_steal_pointer(&watch);
}

Watch *enrol_caller(WatchTable *table, WorkerContext *worker, pid_t caller, GError **error)
{
    pid_t harness;
    MonitorRequest request = {REQUEST_FIND_HARNESS, .caller = {caller}};
    if (!monitor_ask(worker->monitor, &request, &harness, sizeof harness, error))
        return NULL;

    bool existed;
    return enrol_root(table, worker, harness, &existed, error);
}

void enrol_stranger(WatchTable *table, WorkerContext *worker, pid_t pid)
{
    /* A harness that was started by a `run` with a sensor of its own reports to that one. */
    bool is_of_run = false;
    MonitorRequest request = {REQUEST_IS_OF_RUN, .caller = {pid}};
    monitor_ask(worker->monitor, &request, &is_of_run, sizeof is_of_run, NULL);
    if (is_of_run)
        return;

    /* A wrapper script and the binary that it starts have the same name. One watch adopts both. */
    static GMutex one_at_a_time;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&one_at_a_time);
    ProcessInfo process;
    bool is_known = monitor_process(worker->monitor, pid, &process, NULL) && process.lives &&
                    process.running.parent;
    g_autoptr(Watch) of_parent =
        is_known ? watch_table_find_by_root(table, (pid_t)process.running.parent) : NULL;
    if (of_parent)
        return;

    bool existed;
    Watch *watch = enrol_root(table, worker, pid, &existed, NULL);
    g_clear_pointer(&watch, watch_unref);
}

Watch *enrol_child(WatchTable *table, WorkerContext *worker, const struct ucred *parent,
                   pid_t child, const RunInfo *model, GError **error)
{
    ProcessInfo process;
    if (!monitor_process(worker->monitor, child, &process, error))
        return NULL;
    if (!process.lives || process.tree >= 0 || (pid_t)process.running.parent != parent->pid ||
        process.running.uid != parent->uid) {
        fail(error, "refused: process %d is not a new child of the caller", child);
        return NULL;
    }

    return enrol(table, (WatchPlan){*model, parent->uid, TREE_OF_PROCESS, child}, error);
}

Watch *enrol_cgroup(WatchTable *table, const char *path, GError **error)
{
    return enrol(table, (WatchPlan){{.late = true, .cgroup = path}, NO_OWNER, TREE_SHARED}, error);
}

Watch *enrol_new_run(WatchTable *table, const RunInfo *model, pid_t run, GError **error)
{
    return enrol(table, (WatchPlan){*model, model->snapshot.uid, TREE_OF_RUN, run}, error);
}

static bool is_watched(WatchTable *table, const char *path)
{
    g_autoptr(GPtrArray) watches = watch_table_list(table);
    EACH (const Watch, watch, watches)
        if (streq(watch_model(watch)->cgroup, path))
            return true;
    return false;
}

static bool follow_pattern(WatchTable *table, const WorkerContext *worker, const char *pattern,
                           GError **error)
{
    MonitorRequest request = {REQUEST_FIND_CGROUPS};
    REQUEST_SET_TEXT(request.cgroup.path, pattern);
    g_autoptr(GString) reply = monitor_ask_bytes(worker->monitor, &request, NULL, error);
    if (!reply)
        return false;

    g_auto(GStrv) paths = split_block(reply->str, reply->len);
    for (char **path = paths; *path; path++) {
        if (is_watched(table, *path))
            continue;
        g_autoptr(GError) failure = NULL;
        g_autoptr(Watch) watch = enrol_cgroup(table, *path, &failure);
        if (!watch)
            log_message("%s", failure->message);
    }
    return true;
}

void enrol_new_cgroups(WatchTable *table, WorkerContext *worker)
{
    g_autoptr(Json) patterns = store_state(worker->store, CGROUP_PATTERNS, NULL, NULL);
    if (!patterns)
        return;

    json_object_object_foreach (patterns, pattern, body) {
        g_autoptr(GError) failure = NULL;
        if (body && !follow_pattern(table, worker, pattern, &failure))
            log_message("%s", failure->message);
    }
}

bool enrol_by_pattern(WatchTable *table, WorkerContext *worker, const char *pattern, bool wanted,
                      GError **error)
{
    if (!wanted)
        return store_put_state(worker->store, CGROUP_PATTERNS, pattern, NULL, error);

    /* It is stored first, so that a cgroup which appears meanwhile is not missed. */
    g_autoptr(Json) nothing = json_object_new_object();
    if (!store_put_state(worker->store, CGROUP_PATTERNS, pattern, nothing, error))
        return false;
    if (follow_pattern(table, worker, pattern, error))
        return true;
    store_put_state(worker->store, CGROUP_PATTERNS, pattern, NULL, NULL);
    return false;
}
