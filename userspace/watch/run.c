#include "userspace/watch/run.h"

#include <unistd.h>

#include "userspace/alert/run_alerts.h"

struct Run {
    WorkerContext *worker;
    Recorder *recorder;
    RunAlerts *alerts;
    guint tree;
    Micros offset;
    bool owner_is_absent; /* see run_retry_owner() */
    bool store_failing;
    void *states[]; /* one for each of the worker's run_parts */
};

static guint count_parts(const WorkerContext *worker)
{
    guint count = 0;
    while (worker->run_parts[count])
        count++;
    return count;
}

static Run *run_new(WorkerContext *worker, const RunInfo *info)
{
    Run *self = g_malloc0(sizeof *self + count_parts(worker) * sizeof *self->states);
    self->worker = worker;
    self->alerts = run_alerts_new(worker->alerts);
    self->tree = info->tree % TREES_MAX;
    self->offset = info->clock_offset;
    for (guint i = 0; worker->run_parts[i]; i++) {
        const RunPart *part = worker->run_parts[i];
        self->states[i] = g_malloc0(part->size);
        if (part->init)
            part->init(self->states[i], self);
    }
    return self;
}

void run_free(Run *self)
{
    const RunPart *const *parts = self->worker->run_parts;
    g_clear_pointer(&self->recorder, recorder_free);
    for (guint i = 0; parts[i]; i++) {
        if (parts[i]->clear)
            parts[i]->clear(self->states[i]);
        g_free(self->states[i]);
    }
    run_alerts_free(self->alerts);
    g_free(self);
}

void *run_state(const Run *self, const RunPart *part)
{
    guint i = 0;
    while (self->worker->run_parts[i] != part) {
        g_assert(self->worker->run_parts[i] && "the part is listed in worker.c");
        i++;
    }
    return self->states[i];
}

#define TELL_PARTS(self, event)                                                                    \
    for (const RunPart *const *part = (self)->worker->run_parts; *part; part++)                    \
        if ((*part)->event)                                                                        \
    (*part)->event(self)

void run_review(Run *self)
{
    TELL_PARTS(self, review);
}

void run_tick(Run *self)
{
    TELL_PARTS(self, tick);
}

void run_end(Run *self)
{
    TELL_PARTS(self, end);
}

static RecorderSetup recorder_setup(const Run *self, Policy *policy)
{
    const WorkerContext *worker = self->worker;
    return (RecorderSetup){worker->lexicon,
                           policy,
                           worker->store,
                           worker->store,
                           .redaction_seed = sensor_reader_seed(worker->sensor),
                           .notifications = run_alerts_sink(self->alerts)};
}

/* An owner's surroundings, with all that `view` points into. */
typedef struct {
    HostSnapshot view;
    Json *reply;
    AccountInfo account;
    GError *failure;
} Snapshot;

static void snapshot_clear(Snapshot *self)
{
    json_object_put(self->reply);
    g_clear_error(&self->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

/*
 * A run goes on with only the user's name and home if need be, since that only makes it stricter.
 */
static void take_snapshot(Run *self, guint32 uid, Snapshot *snapshot)
{
    MonitorLink monitor = self->worker->monitor;
    snapshot->view = (HostSnapshot){uid, "unknown", "/", "/"};
    if (uid == NO_OWNER)
        return;

    MonitorRequest request = {REQUEST_SNAPSHOT, .owner = {self->tree, uid}};
    g_autoptr(GString) reply = monitor_ask_bytes(monitor, &request, NULL, &snapshot->failure);
    self->owner_is_absent = reply && reply->len == 0;
    if (reply && reply->len)
        snapshot->reply = object_parse(reply->str, reply->len, &snapshot->failure);
    if (snapshot->reply) {
        members_read(host_snapshot_members, snapshot->reply, &snapshot->view);
        return;
    }

    request = (MonitorRequest){REQUEST_ACCOUNT, .account = {uid}};
    if (monitor_ask(monitor, &request, &snapshot->account, sizeof snapshot->account, NULL)) {
        snapshot->view.user = snapshot->account.name;
        snapshot->view.home = snapshot->account.home;
    }
}

static void note_probe_failure(const Run *self, const GError *failure)
{
    g_autofree char *detail = g_strconcat(
        "the user's secrets, settings or memory files could not be looked at: ", failure->message,
        NULL);
    run_note_gap(self, GAP_PROBE, detail);
}

static void follow_snapshot(Run *self, const Snapshot *snapshot)
{
    if (snapshot->failure)
        note_probe_failure(self, snapshot->failure);
    if (snapshot->view.uid != NO_OWNER && !self->owner_is_absent) {
        TELL_PARTS(self, owner_found);
    }
}

Run *run_begin(WorkerContext *worker, RunInfo info, guint32 uid, GError **error)
{
    info.clock_offset = g_get_real_time() - boot_clock();
    Run *self = run_new(worker, &info);
    g_auto(Snapshot) snapshot = {0};
    take_snapshot(self, uid, &snapshot);

    g_autoptr(Json) guarded = json_new_texts(worker->guarded);
    info.snapshot = snapshot.view;
    info.started = run_now(self);
    info.backend = sensor_reader_backend(worker->sensor);
    info.sensor = sensor_reader_instance(worker->sensor);
    info.sensor_pid = worker->monitor_pid;
    info.worker_pid = getpid();
    info.system_daemon = worker->system_daemon;
    info.guarded = guarded;

    g_autoptr(Policy) policy = worker_context_policy(worker);
    RecorderSetup setup = recorder_setup(self, policy);
    self->recorder = recorder_new(&setup, &info, error);
    if (!self->recorder) {
        run_free(self);
        return NULL;
    }

    if (info.unsupervised)
        run_note_gap(self, GAP_UNGUARDED, info.unsupervised);
    if (info.store_writable)
        run_note_gap(self, GAP_STORE_WRITABLE,
                     "the agent can write to the store's folder, and so could replace the store");
    follow_snapshot(self, &snapshot);
    return self;
}

static void record_owner(Run *self, const Snapshot *snapshot)
{
    recorder_take_fact(self->recorder,
                       &(LogEvent){LOG_OWNER, run_now(self), .owner = snapshot->view});
    follow_snapshot(self, snapshot);
}

void run_take_owner(Run *self, guint32 uid)
{
    g_auto(Snapshot) snapshot = {0};
    take_snapshot(self, uid, &snapshot);
    record_owner(self, &snapshot);
}

void run_retry_owner(Run *self, pid_t pid)
{
    ProcessInfo process;
    if (!self->owner_is_absent || !monitor_process(self->worker->monitor, pid, &process, NULL) ||
        !process.lives)
        return;

    g_auto(Snapshot) snapshot = {0};
    take_snapshot(self, run_context(self)->uid, &snapshot);
    if (!self->owner_is_absent)
        record_owner(self, &snapshot);
}

/* All that a checkpoint holds beside the recorder's own state. */
typedef struct {
    Run *run;
    OwnerState of_watch;
} Checkpointed;

static void archive_checkpointed(void *data, Archive *archive)
{
    const Checkpointed *self = data;
    const RunPart *const *parts = self->run->worker->run_parts;
    ARCHIVE(archive, self->run->owner_is_absent);
    for (guint i = 0; parts[i]; i++)
        if (parts[i]->archive)
            parts[i]->archive(self->run->states[i], archive);
    self->of_watch.archive(self->of_watch.data, archive);
}

void run_save_checkpoint(Run *self, OwnerState of_watch)
{
    Checkpointed saved = {self, of_watch};
    checkpoint_save(self->recorder, run_now(self), (OwnerState){archive_checkpointed, &saved});
}

Run *run_restore(WorkerContext *worker, gint64 id, OwnerState of_watch, Restored *restored,
                 GError **error)
{
    g_autoptr(Json) first_line = stream_first_line(worker->store, id, error);
    if (!first_line)
        return NULL;

    RunInfo info = run_info_read(first_line);
    Run *self = run_new(worker, &info);
    run_alerts_recall(self->alerts, worker->store, id);
    g_autoptr(Policy) policy = worker_context_policy(worker);
    RecorderSetup setup = recorder_setup(self, policy);
    Checkpointed saved = {self, of_watch};
    self->recorder =
        checkpoint_restore(&setup, id, (OwnerState){archive_checkpointed, &saved}, restored, error);
    if (!self->recorder) {
        run_free(self);
        return NULL;
    }

    run_note_policy(self, policy);
    if (*restored != RESTORED_WHOLE) {
        TELL_PARTS(self, state_lost);
    }
    return self;
}

WorkerContext *run_worker(const Run *self)
{
    return self->worker;
}

Recorder *run_recorder(const Run *self)
{
    return self->recorder;
}

guint run_tree(const Run *self)
{
    return self->tree;
}

Micros run_clock_offset(const Run *self)
{
    return self->offset;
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

const GPtrArray *run_sessions(const Run *self)
{
    return correlator_sessions(recorder_correlator(self->recorder));
}

const Session *run_first_session(const Run *self)
{
    return run_sessions(self)->pdata[0];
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

OwnerName run_owner(const Run *self)
{
    return (OwnerName){self->tree, run_context(self)->uid};
}

static GString *probe(const Run *self, const MonitorRequest *request)
{
    if (run_context(self)->uid == NO_OWNER)
        return NULL;
    g_autoptr(GError) failure = NULL;
    GString *reply = monitor_ask_bytes(self->worker->monitor, request, NULL, &failure);
    if (!reply)
        note_probe_failure(self, failure);
    return reply;
}

Json *run_probe_json(const Run *self, const MonitorRequest *request)
{
    g_autoptr(GString) reply = probe(self, request);
    g_autoptr(GError) failure = NULL;
    Json *object = reply ? object_parse(reply->str, reply->len, &failure) : NULL;
    if (failure)
        note_probe_failure(self, failure);
    return object;
}

FileList *run_probe_files(const Run *self, const MonitorRequest *request)
{
    g_autoptr(GString) reply = probe(self, request);
    if (!reply)
        return NULL;
    g_auto(Archive) archive = monitor_reply_archive(reply);
    FileList *files = file_list_new();
    file_list_archive(files, &archive);
    return files;
}
