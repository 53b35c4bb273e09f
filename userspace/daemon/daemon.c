#include "userspace/daemon/daemon.h"

#include <glib-unix.h>
#include <time.h>

#include "bpf/records.h"
#include "userspace/daemon/hearing.h"
#include "userspace/harness/harness.h"
#include "userspace/launch/survey.h"
#include "userspace/report/terminal.h"
#include "userspace/sensor/procfs.h"

#define FLUSH_MILLISECONDS 200
#define SAMPLE_PERIOD (60 * SECOND)

Micros watch_now(const Watch *self)
{
    return sensor_clock() + self->offset;
}

static void on_event(void *data, guint tree, KernelEvent *event)
{
    const Daemon *self = data;
    const Watch *watch = self->by_tree[tree % TREES_MAX];
    if (!watch)
        return;
    Redactor *redactor = recorder_redactor(watch->recorder);
    g_autofree char *path = event->path ? redact_text(redactor, event->path, EXPOSURE_NONE) : NULL;
    g_autofree char *other =
        event->other ? redact_text(redactor, event->other, EXPOSURE_NONE) : NULL;
    if (event->argv)
        redact_argv(redactor, event->argv);
    KernelEvent clean = *event;
    clean.path = path ?: event->path;
    clean.other = other ?: event->other;
    clean.time += watch->offset;
    clean.started += event->started ? watch->offset : 0;
    recorder_take_kernel(watch->recorder, &clean);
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

static void count_losses(Daemon *self)
{
    guint64 skipped = sensor_skipped(self->sensor);
    if (skipped > self->skipped)
        note_everywhere(self, "skipped",
                        "the kernel skipped a program of the sensor, so events may be missing");
    self->skipped = skipped;
    EACH (Watch, watch, self->watches) {
        guint64 lost = sensor_lost(self->sensor, watch->tree);
        if (lost > watch->lost)
            recorder_note_loss(watch->recorder, watch_now(watch), lost - watch->lost);
        watch->lost = lost;
    }
}

bool daemon_commit(Daemon *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool was_failing = self->store_failing;
    self->store_failing = !store_commit(self->store, &failure);
    if (failure && !was_failing) {
        say("%s", failure->message);
        note_everywhere(self, "store", failure->message);
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return !self->store_failing;
}

/* A process tells what it used when it ends, which a runaway one does not. */
static void sample_usage(Watch *watch)
{
    Micros now = watch_now(watch);
    if (now < watch->sampled + SAMPLE_PERIOD)
        return;
    watch->sampled = now;
    g_autoptr(GArray) pids =
        correlator_old_processes(recorder_correlator(watch->recorder), now - SAMPLE_PERIOD);
    for (guint i = 0; i < pids->len; i++) {
        KernelEvent event = {
            .time = now, .pid = g_array_index(pids, guint32, i), .kind = KERNEL_USAGE, .count = 1};
        if (procfs_read_usage(&event))
            recorder_take_kernel(watch->recorder, &event);
    }
}

static gboolean on_timer(void *data)
{
    Daemon *self = data;
    daemon_drain(self);
    count_losses(self);
    EACH (Watch, watch, self->watches) {
        sample_usage(watch);
        recorder_flush(watch->recorder, watch_now(watch));
    }
    daemon_commit(self, NULL);
    if (self->watches->len == 0 && !self->store_failing)
        self->timer = 0;
    return self->timer != 0;
}

static gboolean on_ring(int fd, GIOCondition condition, void *data)
{
    daemon_drain(data);
    return G_SOURCE_CONTINUE;
}

Daemon *daemon_new(const DaemonSetup *setup, GError **error)
{
    g_autoptr(Daemon) self = g_new0(Daemon, 1);
    self->store = setup->store;
    self->policy = policy_ref(setup->policy);
    self->lexicon = lexicon_new_random();
    self->watches = g_ptr_array_new();
    self->guarded = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(self->guarded, realpath(store_path(setup->store), NULL));
    g_ptr_array_add(self->guarded, g_path_get_dirname(setup->socket));
    for (const char *const *path = setup->guarded; *path; path++)
        g_ptr_array_add(self->guarded,
                        realpath(*path, NULL) ?: g_canonicalize_filename(*path, NULL));
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if ((*harness)->settings_folder)
            g_ptr_array_add(self->guarded, g_strdup((*harness)->settings_folder));
    self->by_tree = g_new0(Watch *, TREES_MAX);
    self->sensor = sensor_new(
        &(SensorSetup){setup->backend, setup->ring_kib, setup->policy, on_event, self}, error);
    if (!self->sensor)
        return NULL;
    self->ring_source = g_unix_fd_add(sensor_fd(self->sensor), G_IO_IN, on_ring, self);
    self->listener = listener_new(setup->socket, (MessageFunc *)hearing_take, self, error);
    return self->listener ? g_steal_pointer(&self) : NULL;
}

void daemon_free(Daemon *self)
{
    while (self->watches->len)
        daemon_unwatch(self, self->watches->pdata[0]);
    g_clear_handle_id(&self->timer, g_source_remove);
    g_clear_handle_id(&self->ring_source, g_source_remove);
    g_clear_pointer(&self->listener, listener_free);
    g_clear_pointer(&self->sensor, sensor_free);
    g_ptr_array_unref(self->watches);
    g_ptr_array_unref(self->guarded);
    g_free(self->by_tree);
    lexicon_free(self->lexicon);
    policy_unref(self->policy);
    g_free(self);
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
    Json *files = put(line, "files", survey_secrets(self->policy, home, cwd ?: home));
    for (gsize i = 0; i < items_count(files); i++)
        sensor_learn_file(self->sensor,
                          (FileId){json_object_get_uint64(field(item_at(files, i), "inode")),
                                   field_int(item_at(files, i), "device"), 0});
    recorder_take_fact(watch->recorder, line);
}

Watch *daemon_watch(Daemon *self, guint64 cgroup, Json *run, GError **error)
{
    guint tree = 0;
    while (tree < TREES_MAX && self->by_tree[tree])
        tree++;
    if (tree == TREES_MAX) {
        fail(error, "the daemon watches its limit of %d runs", TREES_MAX);
        return NULL;
    }
    Micros now = g_get_real_time();
    Watch fresh = {tree, cgroup, NULL, now - sensor_clock(), sensor_lost(self->sensor, tree)};
    fresh.sampled = now;
    put_time(run, "ts", now);
    put_int(run, "sensor_pid", getpid());
    put_flag(run, "has_cgroup", cgroup != 0);
    put_texts(run, "guarded", self->guarded);
    put_text(run, "backend", sensor_backend(self->sensor));
    if (!sensor_watch_cgroup(self->sensor, cgroup, tree, error))
        return NULL;
    fresh.recorder = recorder_new(
        &(RecorderSetup){self->lexicon, self->policy, self->store, self->store}, run, error);
    if (!fresh.recorder) {
        sensor_forget_cgroup(self->sensor, cgroup);
        return NULL;
    }
    Watch *watch = self->by_tree[tree] = g_memdup2(&fresh, sizeof fresh);
    g_ptr_array_add(self->watches, watch);
    self->timer = self->timer ?: g_timeout_add(FLUSH_MILLISECONDS, on_timer, self);
    daemon_survey_secrets(self, watch, field_text(run, "home"), field_text(run, "cwd"));
    daemon_commit(self, NULL);
    await_file_clock(now);
    return watch;
}

void daemon_unwatch(Daemon *self, Watch *watch)
{
    sensor_forget_cgroup(self->sensor, watch->cgroup);
    daemon_drain(self);
    count_losses(self);
    recorder_finish(watch->recorder, watch_now(watch));
    g_ptr_array_remove(self->watches, watch);
    self->by_tree[watch->tree] = NULL;
    daemon_commit(self, NULL);
    recorder_free(watch->recorder);
    g_free(watch);
}

Watch *daemon_watch_of(const Daemon *self, pid_t pid)
{
    EACH (Watch, watch, self->watches)
        if (correlator_has_process(recorder_correlator(watch->recorder), pid))
            return watch;
    return NULL;
}
