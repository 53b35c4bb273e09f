#include "userspace/daemon/daemon.h"

#include <glib-unix.h>
#include <sys/stat.h>
#include <time.h>

#include "bpf/records.h"
#include "correlator/base/log.h"
#include "userspace/daemon/approval_queue.h"
#include "userspace/daemon/enrolment.h"
#include "userspace/daemon/hook_request.h"
#include "userspace/daemon/memory_files.h"
#include "userspace/daemon/resumption.h"
#include "userspace/harness/harness.h"
#include "userspace/probe/host_snapshot.h"
#include "userspace/store/upkeep.h"

#define FLUSH_MILLISECONDS 200
#define TICKS_A_DOZE 5
#define RUNS_A_USER 256
#define DAY (86400.0 * SECOND)

static void keep_following(const Daemon *self, const Watch *watch, const KernelEvent *event)
{
    bool writes = (event->kind == KERNEL_WRITE || event->writes) && !event->folded;
    if (!writes || !S_ISREG(event->mode) || !host_finds_secret_in(watch_host(watch), event->file))
        return;
    if (!sensor_keep_taint(self->sensor, event->file) && event->tainted)
        recorder_note_gap(watch->recorder, watch_now(watch), "flow",
                          "so many files were written at once that one with a secret was not "
                          "followed for a moment");
}

void daemon_deliver(void *data, guint tree, KernelEvent *event)
{
    const Daemon *self = data;
    const Watch *watch = self->by_tree[tree % TREES_MAX];
    if (!watch)
        return;
    Redactor *redactor = recorder_redactor(watch->recorder);
    g_autofree char *path = event->path ? redact_path(redactor, event->path) : NULL;
    g_autofree char *other = event->other ? redact_path(redactor, event->other) : NULL;
    if (event->argv)
        redact_argv(redactor, event->argv);
    KernelEvent clean = *event;
    clean.path = path ?: event->path;
    clean.other = other ?: event->other;
    clean.time += watch->offset;
    clean.started += event->started ? watch->offset : 0;
    recorder_take_kernel(watch->recorder, &clean);
    /* The correlator knows of ways to a secret that the kernel's tables don't. */
    if (host_saw_secret_read(watch_host(watch)))
        sensor_seal(self->sensor);
    keep_following(self, watch, event);
}

static void note_everywhere(const Daemon *self, const char *name, const char *detail)
{
    EACH (const Watch, watch, self->watches)
        recorder_note_gap(watch->recorder, watch_now(watch), name, detail);
}

void daemon_drain(Daemon *self)
{
    if (!sensor_drain(self->sensor))
        note_everywhere(self, "order", "a kernel record was late, so events may be out of order");
}

void daemon_settle(Daemon *self)
{
    daemon_drain(self);
    guint64 skipped = sensor_skipped(self->sensor);
    if (skipped > self->skipped)
        note_everywhere(self, "skipped",
                        "the kernel skipped a program of the sensor, so events may be missing");
    self->skipped = skipped;
    EACH (Watch, watch, self->watches) {
        watch_check_clocks(watch);
        memory_files_review(self, watch);
        guint64 lost = sensor_lost(self->sensor, watch->tree);
        if (lost > watch->lost)
            recorder_note_loss(watch->recorder, watch_now(watch), lost - watch->lost);
        watch->lost = MAX(lost, watch->lost);
    }
}

bool daemon_commit(Daemon *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool was_failing = self->store_failing;
    self->store_failing = !store_commit(self->store, &failure);
    if (failure && !was_failing) {
        log_message("%s", failure->message);
        note_everywhere(self, "store", failure->message);
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return !self->store_failing;
}

static gboolean on_timer(void *data)
{
    Daemon *self = data;
    daemon_settle(self);
    for (guint i = self->watches->len; i-- > 0;) {
        Watch *watch = self->watches->pdata[i];
        watch_sample_usage(watch);
        if (self->lasting && watch_is_over(watch))
            daemon_unwatch(self, watch);
        else
            recorder_flush(watch->recorder, watch_now(watch));
    }
    daemon_commit(self, NULL);
    if (self->lasting)
        listener_touch(self->listener);
    if (self->watches->len == 0 && ++self->idle_ticks % TICKS_A_DOZE == 0)
        sensor_detach_when_idle(self->sensor);
    if (self->watches->len == 0 && !self->store_failing && !sensor_is_awake(self->sensor))
        self->timer = 0;
    return self->timer != 0;
}

static void start_timer(Daemon *self)
{
    self->idle_ticks = 0;
    self->timer = self->timer ?: g_timeout_add(FLUSH_MILLISECONDS, on_timer, self);
}

static gboolean on_ring(int fd, GIOCondition condition, void *data)
{
    daemon_drain(data);
    return G_SOURCE_CONTINUE;
}

static GPtrArray *guarded_paths(const DaemonSetup *setup)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, realpath(store_path(setup->store), NULL));
    g_autofree char *folder = g_path_get_dirname(setup->socket);
    g_ptr_array_add(paths,
                    g_strdup(g_str_has_prefix(folder, "/run/sidelight") ? folder : setup->socket));
    for (const char *const *path = setup->guarded; *path; path++)
        g_ptr_array_add(paths, realpath(*path, NULL) ?: g_canonicalize_filename(*path, NULL));
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if ((*harness)->settings_folder)
            g_ptr_array_add(paths, g_strdup((*harness)->settings_folder));
    return paths;
}

Daemon *daemon_new(const DaemonSetup *setup, GError **error)
{
    g_autoptr(Daemon) self = g_new0(Daemon, 1);
    self->store = setup->store;
    self->policy = policy_ref(setup->policy);
    self->lexicon = lexicon_new();
    self->desk = desk_new(self);
    self->lasting = setup->lasting;
    self->watches = g_ptr_array_new();
    self->guarded = guarded_paths(setup);
    self->by_tree = g_new0(Watch *, TREES_MAX);
    g_autofree char *folder = setup->lasting ? g_path_get_dirname(setup->socket) : NULL;
    self->sensor = sensor_new(&(SensorSetup){setup->backend, setup->ring_kib, setup->policy,
                                             daemon_deliver, self, folder, setup->contain},
                              error);
    if (!self->sensor)
        return NULL;
    self->skipped = sensor_skipped(self->sensor);
    resumption_resume(self);
    if (sensor_is_awake(self->sensor))
        start_timer(self);
    if (self->lasting)
        enrol_new_cgroups(self);
    self->ring_source = g_unix_fd_add(sensor_fd(self->sensor), G_IO_IN, on_ring, self);
    self->listener = listener_new(setup->socket, (MessageFunc *)hearing_take, self, error);
    return self->listener ? g_steal_pointer(&self) : NULL;
}

void daemon_free(Daemon *self)
{
    if (self->listener)
        listener_finish(self->listener);
    desk_dismiss(self->desk, NULL);
    bool carries_on = self->lasting && self->watches->len > 0;
    if (carries_on)
        resumption_suspend(self);
    while (self->watches->len)
        daemon_unwatch(self, self->watches->pdata[0]);
    if (self->sensor && !carries_on)
        sensor_unpin(self->sensor);
    if (self->inotify_source)
        close(self->inotify);
    g_clear_handle_id(&self->inotify_source, g_source_remove);
    g_clear_handle_id(&self->timer, g_source_remove);
    g_clear_handle_id(&self->ring_source, g_source_remove);
    desk_free(self->desk);
    if (self->listener)
        listener_free(self->listener, self->lasting);
    g_clear_pointer(&self->sensor, sensor_free);
    g_ptr_array_unref(self->watches);
    g_ptr_array_unref(self->guarded);
    g_free(self->by_tree);
    lexicon_free(self->lexicon);
    policy_unref(self->policy);
    g_free(self);
}

void daemon_abandon(Daemon *self)
{
    daemon_drain(self);
    EACH (const Watch, watch, self->watches)
        if (!watch_is_over(watch))
            recorder_note_gap(watch->recorder, watch_now(watch), "interrupted",
                              "the sensor was unloaded before the session ended");
    self->lasting = false;
}

bool daemon_set_policy(Daemon *self, Policy *policy, GError **error)
{
    if (!sensor_learn_policy(self->sensor, policy, error))
        return false;
    policy_unref(self->policy);
    self->policy = policy_ref(policy);
    daemon_drain(self);
    EACH (const Watch, watch, self->watches)
        watch_note_policy(watch, policy);
    return true;
}

/* Files are stamped by a clock that lags. Once it has passed `time`, no new file can look older. */
static void await_file_clock(Micros time)
{
    for (struct timespec now; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0; g_usleep(500))
        if (now.tv_sec * SECOND + now.tv_nsec / 1000 > time || g_get_real_time() < time)
            return;
}

void daemon_survey_secrets(Daemon *self, const Watch *watch, const char *home, const char *cwd)
{
    Json *line = log_event_new(LOG_SECRETS, watch_now(watch));
    Json *files = json_put(line, "files", survey_secrets(self->policy, home, cwd ?: home));
    for (gsize i = 0; i < items_count(files); i++) {
        const char *path = field_text(item_at(files, i), "path");
        const Secret *secret = policy_secret_at(self->policy, path, home);
        const Session *first = correlator_sessions(recorder_correlator(watch->recorder))->pdata[0];
        bool seals = !objective_owns_secret(first->objective, secret, path) &&
                     !streq(secret->name, "harness");
        sensor_learn_file(self->sensor, file_id_read(item_at(files, i)),
                          seals ? sensor_secret_bit(self->policy, secret) : 0);
    }
    recorder_take_fact(watch->recorder, line);
}

Watch *daemon_add(Daemon *self, Json *run, Recorder *recorder)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){field_int(run, "tree") % TREES_MAX,
                     g_strdup(field_text(run, "cgroup")),
                     field_int(run, "cgroup_id"),
                     recorder,
                     field_int(run, "clock_offset"),
                     field_int(run, "lost_before"),
                     .calls = g_ptr_array_new_with_free_func(g_free),
                     .manuals = g_ptr_array_new_with_free_func(object_free)};
    watch->sampled = watch_now(watch);
    watch->slept = sensor_clock() - g_get_monotonic_time();
    watch->memory = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    memory_files_survey(watch);
    sensor_begin_tree(self->sensor, watch->tree);
    self->by_tree[watch->tree] = watch;
    g_ptr_array_add(self->watches, watch);
    start_timer(self);
    return watch;
}

void daemon_drop(Daemon *self, Watch *watch)
{
    g_ptr_array_remove(self->watches, watch);
    self->by_tree[watch->tree] = NULL;
    recorder_free(watch->recorder);
    g_ptr_array_unref(watch->calls);
    g_ptr_array_unref(watch->manuals);
    g_hash_table_unref(watch->memory);
    g_free(watch->cgroup_path);
    g_free(watch);
}

/* In turn, so that a late record of an ended run is not taken for a new one's. */
static bool choose_tree(Daemon *self, gint64 uid, GError **error)
{
    guint own = 0;
    EACH (const Watch, watch, self->watches)
        own += correlator_context(recorder_correlator(watch->recorder))->uid == uid;
    if (self->watches->len >= TREES_MAX || (uid != 0 && own >= RUNS_A_USER))
        return fail(error, "the daemon watches its limit of %d runs, or of %d for one user",
                    TREES_MAX, RUNS_A_USER);
    do
        self->last_tree = (self->last_tree + 1) % TREES_MAX;
    while (self->by_tree[self->last_tree]);
    return true;
}

Watch *daemon_watch(Daemon *self, const char *cgroup, Json *run, GError **error)
{
    struct stat status = {0};
    if (cgroup && stat(cgroup, &status) < 0) {
        fail(error, "can't watch %s: %s", cgroup, g_strerror(errno));
        return NULL;
    }
    start_timer(self); /* which puts the sensor back to sleep if the watch fails */
    if (!choose_tree(self, field_int(run, "uid"), error) || !sensor_wake(self->sensor, error) ||
        (cgroup && !sensor_watch_cgroup(self->sensor, status.st_ino, self->last_tree, error)))
        return NULL;
    Micros now = g_get_real_time();
    json_put_time(run, "ts", now);
    json_put_int(run, "clock_offset", now - sensor_clock());
    json_put_text(run, "backend", sensor_backend(self->sensor));
    json_put_int(run, "sensor", sensor_instance(self->sensor));
    json_put_int(run, "sensor_pid", getpid());
    json_put_flag(run, "lasting", self->lasting);
    json_put_int(run, "tree", self->last_tree);
    json_put_int(run, "lost_before", (gint64)sensor_lost(self->sensor, self->last_tree));
    json_put_text(run, "cgroup", cgroup);
    json_put_int(run, "cgroup_id", (gint64)status.st_ino);
    json_put_texts(run, "guarded", self->guarded);
    Recorder *recorder = recorder_new(
        &(RecorderSetup){self->lexicon, self->policy, self->store, self->store}, run, error);
    if (!recorder) {
        sensor_forget_cgroup(self->sensor, status.st_ino);
        return NULL;
    }
    Watch *watch = daemon_add(self, run, recorder);
    daemon_survey_secrets(self, watch, field_text(run, "home") ?: "/", field_text(run, "cwd"));
    if (field_flag(run, "store_writable"))
        recorder_note_gap(
            recorder, now, "store_writable",
            "the agent can write to the store's folder, and so could replace the store");
    daemon_commit(self, NULL);
    if (!field_flag(run, "late"))
        await_file_clock(now);
    return watch;
}

void daemon_unwatch(Daemon *self, Watch *watch)
{
    sensor_forget_cgroup(self->sensor, watch->cgroup);
    desk_dismiss(self->desk, watch);
    daemon_settle(self);
    recorder_finish(watch->recorder, watch_now(watch));
    daemon_drop(self, watch);
    if (self->watches->len == 0)
        sensor_forget_taints(self->sensor);
    const Policy *policy = self->policy;
    Retention limits = {(Micros)(policy->store.days * DAY),
                        (Micros)(policy->store.evidence_days * DAY),
                        (gint64)(policy->store.mib * (1 << 20))};
    g_autoptr(GError) error = NULL;
    if (daemon_commit(self, NULL) && !store_prune(self->store, &limits, g_get_real_time(), &error))
        log_message("%s", error->message);
}

Watch *daemon_watch_of(const Daemon *self, pid_t pid)
{
    EACH (Watch, watch, self->watches)
        if (host_process(watch_host(watch), pid))
            return watch;
    return NULL;
}
