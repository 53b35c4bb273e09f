#include "userspace/watch/enrolment.h"

#include <time.h>

#include "correlator/base/log.h"
#include "userspace/hook/protocol.h"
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

static void adopt_running(Watch *watch, Run *run, pid_t root)
{
    MonitorRequest request = monitor_request_for(REQUEST_ADOPT, watch_model(watch)->cgroup, NULL);
    request.tree = watch_model(watch)->tree;
    request.pid = root;
    Micros began = boot_clock();
    g_autoptr(GString) reply = monitor_ask_bytes(run->worker->monitor, &request, NULL, NULL);

    GByteArray *bytes = g_byte_array_new();
    if (reply)
        g_byte_array_append(bytes, (const guint8 *)reply->str, reply->len);
    g_auto(Archive) archive = archive_for_loading(bytes);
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

/* Files are stamped by a clock that lags. Once it has passed `time`, no new file can look older. */
static void await_file_clock(Micros time)
{
    for (struct timespec now; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0; g_usleep(500))
        if (now.tv_sec * SECOND + now.tv_nsec / 1000 > time || g_get_real_time() < time)
            return;
}

static void owner_free(RunOwner *owner)
{
    g_free((char *)owner->home);
    g_free(owner);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunOwner, owner_free)

static void begin(Watch *watch, void *data)
{
    g_autoptr(RunOwner) owner = data;
    g_autoptr(GError) failure = NULL;
    Run *run = watch_begin_run(watch, *owner, &failure);
    if (!run) {
        watch_fail(watch, failure);
        return;
    }

    if (watch_model(watch)->late)
        adopt_running(watch, run, owner->pid);
    else
        await_file_clock(run_context(run)->started);
    run_commit(run, NULL);
}

static Watch *enrol(WatchTable *table, const RunInfo *model, RunOwner owner, bool *existed,
                    GError **error)
{
    g_autoptr(RunOwner) kept = g_new(RunOwner, 1);
    *kept = (RunOwner){owner.uid, owner.pid, g_strdup(owner.home)};
    WatchPlan plan = {*model, owner.uid, model->cgroup ? 0 : owner.pid, begin, kept};
    Watch *watch = watch_table_add(table, &plan, existed, error);
    if (watch && !*existed)
        kept = NULL;
    return watch;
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
    if (process.tree < 0)
        return enrol(table, &(RunInfo){.late = true}, (RunOwner){process.running.uid, pid}, existed,
                     error);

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
    MonitorRequest request = {REQUEST_FIND_HARNESS, caller};
    if (!monitor_ask(worker->monitor, &request, &harness, sizeof harness, error))
        return NULL;

    bool existed;
    return enrol_root(table, worker, harness, &existed, error);
}

void enrol_stranger(WatchTable *table, WorkerContext *worker, pid_t pid)
{
    /* One that `run` started with a sensor of its own speaks to that. */
    MonitorRequest request = {REQUEST_ENVIRONMENT, pid};
    g_autoptr(Json) facts = monitor_ask_json(worker->monitor, &request, NULL);
    if (g_str_has_prefix(field_text(facts, "socket") ?: "", RUN_DIRECTORY_PREFIX))
        return;

    /* A wrapper and the binary that it starts have one name. The wrapper's watch adopts both. */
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

    bool existed;
    return enrol(table, model, (RunOwner){parent->uid, child}, &existed, error);
}

Watch *enrol_cgroup(WatchTable *table, const char *path, GError **error)
{
    bool existed;
    return enrol(table, &(RunInfo){.late = true, .cgroup = path}, (RunOwner){NO_OWNER}, &existed,
                 error);
}

Watch *enrol_new_run(WatchTable *table, const RunInfo *model, RunOwner owner, GError **error)
{
    bool existed;
    return enrol(table, model, owner, &existed, error);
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
    MonitorRequest request = monitor_request_for(REQUEST_FIND_CGROUPS, pattern, NULL);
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
