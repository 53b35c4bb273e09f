#include "userspace/watch/run.h"

#include <unistd.h>

#include "userspace/alert/alert.h"
#include "userspace/alert/queues.h"

static GHashTable *texts_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Run *run_new(WorkerContext *worker, const RunInfo *info)
{
    Run *self = g_new(Run, 1);
    *self = (Run){
        worker,
        .tree = info->tree % TREES_MAX,
        .offset = info->clock_offset,
        .slept = boot_clock() - g_get_monotonic_time(),
        .files_learnt = sensor_reader_files_learnt(worker->sensor),
        .open_calls = texts_new((GDestroyNotify)g_ptr_array_unref),
        .twins = texts_new(NULL),
        .tool_descriptions = list_new(),
        .memory = texts_new(g_free),
        .held = g_ptr_array_new_with_free_func(g_free),
        .surveyed = texts_new(NULL),
        .refusals_told = g_hash_table_new(NULL, NULL),
        .heard = texts_new(NULL),
    };
    self->sampled = run_now(self);
    return self;
}

void run_free(Run *self)
{
    g_clear_pointer(&self->recorder, recorder_free);
    g_hash_table_unref(self->open_calls);
    g_hash_table_unref(self->twins);
    g_ptr_array_unref(self->tool_descriptions);
    g_hash_table_unref(self->memory);
    g_ptr_array_unref(self->held);
    g_hash_table_unref(self->surveyed);
    g_hash_table_unref(self->refusals_told);
    g_hash_table_unref(self->heard);
    g_free(self);
}

static void alert_to_finding(void *queues, gint64 run, const Session *session, Json *finding)
{
    g_autoptr(Json) alert = alert_of_finding(session, finding);
    alert_queues_add(queues, alert, run);
}

static void alert_to_gap(void *queues, gint64 run, const Session *session, const char *name,
                         const char *detail, Micros time)
{
    g_autoptr(Json) alert = alert_of_gap(session, name, detail, time);
    alert_queues_add(queues, alert, run);
}

RecorderSetup run_recorder_setup(const WorkerContext *worker, Policy *policy)
{
    return (RecorderSetup){worker->lexicon,
                           policy,
                           worker->store,
                           worker->store,
                           .redaction_seed = sensor_reader_seed(worker->sensor),
                           .news = {worker->alerts, alert_to_finding, alert_to_gap}};
}

static bool has_ended(const WorkerContext *worker, pid_t pid)
{
    ProcessInfo process;
    return monitor_process(worker->monitor, pid, &process, NULL) && !process.lives;
}

/* If the process has ended, the host's own files stand in for its. */
static Json *take_snapshot(const WorkerContext *worker, RunOwner owner, GError **error)
{
    MonitorRequest request = monitor_request_for(REQUEST_SNAPSHOT, NULL, owner.home);
    request.uid = owner.uid;
    request.pid = owner.pid;
    g_autoptr(GError) failure = NULL;
    Json *snapshot = monitor_ask_json(worker->monitor, &request, &failure);
    if (snapshot)
        return snapshot;
    if (!has_ended(worker, owner.pid)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }

    request.pid = 0;
    return monitor_ask_json(worker->monitor, &request, error);
}

/* A run goes on without its snapshot, since that only makes it stricter. */
static HostSnapshot read_snapshot(Run *self, Json *snapshot, RunOwner owner)
{
    HostSnapshot view = {owner.uid, "unknown", owner.home ?: "/", "/"};
    if (snapshot)
        members_read(host_snapshot_members, snapshot, &view);
    self->starter = owner.pid;
    self->on_host = field_flag(snapshot, "is_host");
    return view;
}

static void note_probe_failure(const Run *self, const GError *failure)
{
    g_autofree char *detail = g_strconcat(
        "the user's secrets, settings or memory files could not be looked at: ", failure->message,
        NULL);
    run_note_gap(self, GAP_PROBE, detail);
}

Run *run_begin(WorkerContext *worker, RunInfo info, RunOwner owner, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Json) snapshot =
        owner.uid == NO_OWNER ? NULL : take_snapshot(worker, owner, &failure);
    g_autoptr(Json) guarded = json_new_texts(worker->guarded);
    info.started = g_get_real_time();
    info.clock_offset = info.started - boot_clock();
    info.backend = sensor_reader_backend(worker->sensor);
    info.sensor = sensor_reader_instance(worker->sensor);
    info.sensor_pid = worker->monitor_pid;
    info.worker_pid = getpid();
    info.system_daemon = worker->system_daemon;
    info.guarded = guarded;

    Run *self = run_new(worker, &info);
    info.snapshot = read_snapshot(self, snapshot, owner);
    g_autoptr(Policy) policy = worker_context_policy(worker);
    RecorderSetup setup = run_recorder_setup(worker, policy);
    self->recorder = recorder_new(&setup, &info, error);
    if (!self->recorder) {
        run_free(self);
        return NULL;
    }

    if (failure)
        note_probe_failure(self, failure);
    if (info.store_writable)
        run_note_gap(self, GAP_STORE_WRITABLE,
                     "the agent can write to the store's folder, and so could replace the store");
    return self;
}

void run_take_owner(Run *self, RunOwner owner)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Json) snapshot = take_snapshot(self->worker, owner, &failure);
    LogEvent fact = {LOG_OWNER, run_now(self), .owner = read_snapshot(self, snapshot, owner)};
    recorder_take_fact(self->recorder, &fact);
    if (failure)
        note_probe_failure(self, failure);
}

static void archive_list_entry(Archive *archive, void **key, void **list)
{
    archive_text(archive, (char **)key);
    if (archive->loading)
        *list = list_new();
    archive_texts(archive, *list);
}

static void archive_count_entry(Archive *archive, void **key, void **count)
{
    archive_number_key(archive, key);
    archive_number_key(archive, count);
}

void run_archive(Run *self, Archive *archive)
{
    ARCHIVE(archive, self->on_host);
    ARCHIVE(archive, self->slept);
    ARCHIVE(archive, self->stepped);
    ARCHIVE(archive, self->files_learnt);
    ARCHIVE(archive, self->named_calls);
    archive_table(archive, self->open_calls, archive_list_entry);
    archive_table(archive, self->twins, archive_text_key);
    archive_table(archive, self->refusals_told, archive_count_entry);
    archive_texts(archive, self->tool_descriptions);
    archive_table(archive, self->memory, archive_text_entry);
}

Micros run_now(const Run *self)
{
    return boot_clock() + self->offset;
}

const Context *run_context(const Run *self)
{
    return correlator_context(recorder_correlator(self->recorder));
}

const Host *run_host(const Run *self)
{
    return correlator_host(recorder_correlator(self->recorder));
}

const Session *run_session(const Run *self, const char *id)
{
    return id ? correlator_session(recorder_correlator(self->recorder), id) : NULL;
}

void run_note_gap(const Run *self, GapKind kind, const char *detail)
{
    recorder_note_gap(self->recorder, run_now(self), (Gap){kind, detail});
}

void run_note_forgery(const Run *self, pid_t pid, const char *what)
{
    recorder_take_fact(self->recorder,
                       &(LogEvent){LOG_FORGERY, run_now(self), .forgery = {pid, what}});
}

void run_note_policy(const Run *self, const Policy *policy)
{
    if (!streq(policy->text, run_context(self)->policy->text))
        recorder_take_fact(self->recorder,
                           &(LogEvent){LOG_POLICY, run_now(self), .text = policy->text});
}

bool run_commit(Run *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool was_failing = self->store_failing;
    self->store_failing = !worker_context_commit(self->worker, &failure);
    if (!self->store_failing)
        return true;

    if (!was_failing)
        run_note_gap(self, GAP_STORE, failure->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* The oldest is the harness, or what started it, and is the least likely to be in a sandbox. */
pid_t run_oldest_process(const Run *self)
{
    const Host *host = run_host(self);
    g_autoptr(GArray) pids = host_old_processes(host, G_MAXINT64);
    const Process *oldest = NULL;
    for (guint i = 0; i < pids->len; i++) {
        const Process *process = host_process(host, g_array_index(pids, guint32, i));
        if (!oldest || process->serial < oldest->serial)
            oldest = process;
    }
    return oldest ? (pid_t)oldest->pid : 0;
}

Json *run_probe(const Run *self, RequestKind kind, const char *path, const char *home)
{
    return run_ask_as_owner(self, monitor_request_for(kind, path, home ?: run_context(self)->home));
}

Json *run_ask_as_owner(const Run *self, MonitorRequest request)
{
    const Context *context = run_context(self);
    if (context->uid == NO_OWNER)
        return NULL;

    request.uid = context->uid;
    request.pid = self->starter ?: run_oldest_process(self);
    g_autoptr(GError) failure = NULL;
    Json *reply = NULL;
    if (request.pid || self->on_host)
        reply = monitor_ask_json(self->worker->monitor, &request, &failure);
    else
        fail(&failure, "the container has ended");

    if (!reply && self->on_host && request.pid && has_ended(self->worker, (pid_t)request.pid)) {
        request.pid = 0;
        reply = monitor_ask_json(self->worker->monitor, &request, NULL);
    }
    if (!reply)
        note_probe_failure(self, failure);
    return reply;
}
