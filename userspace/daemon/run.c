#include "userspace/daemon/run.h"

#include <sys/stat.h>
#include <unistd.h>

static GHashTable *texts_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Run *run_new(Services *services, const RunInfo *info)
{
    Run *self = g_new(Run, 1);
    *self = (Run){
        services,
        .tree = info->tree % TREES_MAX,
        .offset = info->clock_offset,
        .slept = boot_clock() - g_get_monotonic_time(),
        .files_learnt = sensor_reader_files_learnt(services->sensor),
        .open_calls = texts_new((GDestroyNotify)g_ptr_array_unref),
        .twins = texts_new(NULL),
        .tool_descriptions = list_new(),
        .memory = texts_new(g_free),
        .held = g_ptr_array_new_with_free_func(g_free),
        .allowed_addresses = texts_new(NULL),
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
    g_hash_table_unref(self->allowed_addresses);
    g_hash_table_unref(self->heard);
    g_free(self);
}

RecorderSetup run_recorder_setup(const Services *services, Policy *policy)
{
    return (RecorderSetup){services->lexicon, policy, services->store, services->store,
                           .redaction_seed = sensor_reader_seed(services->sensor)};
}

static bool has_ended(const Services *services, pid_t pid)
{
    ProcessInfo process;
    return monitor_process(services->monitor, pid, &process, NULL) && !process.lives;
}

/* If the process has ended, the host's own files stand in for its. */
static Json *take_snapshot(const Services *services, RunOwner owner, GError **error)
{
    MonitorRequest request = monitor_request_for(REQUEST_SNAPSHOT, NULL, owner.home);
    request.uid = owner.uid;
    request.pid = owner.pid;
    g_autoptr(GError) failure = NULL;
    Json *snapshot = monitor_ask_json(services->monitor, &request, &failure);
    if (snapshot)
        return snapshot;
    if (!has_ended(services, owner.pid)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }

    request.pid = 0;
    return monitor_ask_json(services->monitor, &request, error);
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

static void look_around(Run *self, const GError *snapshot_failure)
{
    if (snapshot_failure)
        note_probe_failure(self, snapshot_failure);
    else
        run_find_secrets(self, run_context(self)->home, run_context(self)->cwd);
}

Run *run_begin(Services *services, RunInfo info, RunOwner owner, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Json) snapshot =
        owner.uid == NO_OWNER ? NULL : take_snapshot(services, owner, &failure);
    g_autoptr(Json) guarded = json_new_texts(services->guarded);
    info.started = g_get_real_time();
    info.clock_offset = info.started - boot_clock();
    info.backend = sensor_reader_backend(services->sensor);
    info.sensor = sensor_reader_instance(services->sensor);
    info.sensor_pid = services->monitor_pid;
    info.worker_pid = getpid();
    info.system_daemon = services->system_daemon;
    info.guarded = guarded;

    Run *self = run_new(services, &info);
    info.snapshot = read_snapshot(self, snapshot, owner);
    g_autoptr(Policy) policy = services_policy(services);
    RecorderSetup setup = run_recorder_setup(services, policy);
    self->recorder = recorder_new(&setup, &info, error);
    if (!self->recorder) {
        run_free(self);
        return NULL;
    }

    if (owner.uid != NO_OWNER)
        look_around(self, failure);
    if (info.store_writable)
        run_note_gap(self, GAP_STORE_WRITABLE,
                     "the agent can write to the store's folder, and so could replace the store");
    if (info.contain && sensor_secrets_share_bits(policy))
        run_note_gap(self, GAP_LIMIT,
                     "the policy has so many kinds of secret that containment lets the reader of "
                     "one read another");
    return self;
}

void run_take_owner(Run *self, RunOwner owner)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Json) snapshot = take_snapshot(self->services, owner, &failure);
    LogEvent fact = {LOG_OWNER, run_now(self), .owner = read_snapshot(self, snapshot, owner)};
    recorder_take_fact(self->recorder, &fact);
    look_around(self, failure);
}

static void archive_text_entry(Archive *archive, void **key, void **value)
{
    archive_text(archive, (char **)key);
    archive_text(archive, (char **)value);
}

static void archive_text_key(Archive *archive, void **key, void **value)
{
    archive_text(archive, (char **)key);
    *value = *key;
}

static void archive_list_entry(Archive *archive, void **key, void **list)
{
    archive_text(archive, (char **)key);
    if (archive->loading)
        *list = list_new();
    archive_texts(archive, *list);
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

/* The kernel's table of tainted files drops the oldest, but not those that hold a real secret. */
static void pin_taint(const Run *self, const KernelEvent *event)
{
    bool writes = (event->kind == KERNEL_WRITE || event->writes) && !event->folded;
    if (!writes || !S_ISREG(event->mode) || !host_finds_secret_in(run_host(self), event->file))
        return;
    if (!sensor_reader_pin_taint(self->services->sensor, event->file) || !event->tainted)
        return;

    bool was_followed = false;
    MonitorRequest request = {REQUEST_HAS_TAINT, .file = event->file};
    monitor_ask(self->services->monitor, &request, &was_followed, sizeof was_followed, NULL);
    if (!was_followed)
        run_note_gap(self, GAP_FLOW,
                     "so many files were written at once that one with a secret was not followed "
                     "for a moment");
}

void run_take_kernel(Run *self, const KernelEvent *event)
{
    Redactor *redactor = recorder_redactor(self->recorder);
    g_autofree char *path = event->path ? redact_path(redactor, event->path) : NULL;
    g_autofree char *other = event->other ? redact_path(redactor, event->other) : NULL;
    if (event->argv)
        redact_argv(redactor, event->argv);

    KernelEvent clean = *event;
    clean.path = path ?: event->path;
    clean.other = other ?: event->other;
    clean.time += self->offset;
    clean.started += event->started ? self->offset : 0;
    recorder_take_kernel(self->recorder, &clean);

    /* The correlator knows of ways to a secret that the kernel's tables don't. */
    if (host_saw_secret_read(run_host(self)))
        sensor_reader_seal(self->services->sensor);
    pin_taint(self, event);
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
    self->store_failing = !services_commit(self->services, &failure);
    if (!self->store_failing)
        return true;

    if (!was_failing)
        run_note_gap(self, GAP_STORE, failure->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* The oldest is the harness, or what started it, and is the least likely to be in a sandbox. */
static pid_t oldest_process(const Run *self)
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
    request.pid = self->starter ?: oldest_process(self);
    g_autoptr(GError) failure = NULL;
    Json *reply = NULL;
    if (request.pid || self->on_host)
        reply = monitor_ask_json(self->services->monitor, &request, &failure);
    else
        fail(&failure, "the container has ended");

    if (!reply && self->on_host && request.pid && has_ended(self->services, (pid_t)request.pid)) {
        request.pid = 0;
        reply = monitor_ask_json(self->services->monitor, &request, NULL);
    }
    if (!reply)
        note_probe_failure(self, failure);
    return reply;
}

static guint32 what_it_seals(const Run *self, const char *path, const char *home)
{
    const Policy *policy = run_context(self)->policy;
    const Secret *secret = policy_secret_at(policy, path, home);
    const Session *first = correlator_sessions(recorder_correlator(self->recorder))->pdata[0];
    if (!secret || streq(secret->name, "harness") ||
        objective_owns_secret(session_objective(first), secret, path))
        return 0;
    return sensor_secret_bit(policy, secret);
}

void run_find_secrets(Run *self, const char *home, const char *cwd)
{
    g_autoptr(Json) found = run_probe(self, REQUEST_SECRET_FILES, cwd ?: home, home);
    Json *files = field(found, "files");
    if (field_flag(found, "cut"))
        run_note_gap(
            self, GAP_FLOW,
            "there are so many secret files that some are known only by their usual names");

    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        MonitorRequest request = {REQUEST_LEARN_FILE, .file = file_id_read(file),
                                  .number =
                                      what_it_seals(self, field_text(file, "path") ?: "", home)};
        g_autoptr(GError) failure = NULL;
        if (!monitor_tell(self->services->monitor, &request, &failure))
            run_note_gap(self, GAP_FLOW, failure->message);
    }
    if (files)
        recorder_take_fact(self->recorder,
                           &(LogEvent){LOG_SECRETS, run_now(self), .secrets = {files}});
}
