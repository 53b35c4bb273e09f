#include "userspace/watch/watch.h"

#include "userspace/sensor/decoder.h"
#include "userspace/watch/hold_answers.h"
#include "userspace/watch/kernel_intake.h"
#include "userspace/watch/run_checks.h"
#include "userspace/watch/shared_cgroup.h"

#define CATCH_UP_TIME (SECOND / 100)
#define RECORDS_PER_CLOCK_CHECK 256

struct Watch {
    WorkerContext *worker;
    RunInfo model; /* the watch owns its texts */
    uid_t user;
    Strand *strand;
    int ended, has_requests, ticking, reading, urgent_jobs; /* atomic */

    GPtrArray *runs;
    Decoder *decoder;
    GError *failure;
    guint64 lost_by_kernel; /* as last recorded */
    guint64 lost_here;      /* since then */
    bool has_lost;
    bool may_lack_questions; /* about held datagrams */
};

void watch_take_event(Watch *self, KernelEvent *event)
{
    bool is_shared = self->model.cgroup && self->model.late;
    Run *run =
        is_shared ? shared_cgroup_route(self->runs, &self->model, event) : self->runs->pdata[0];
    run_take_kernel(run, event);
}

static void on_decoded(void *data, KernelEvent *event)
{
    watch_take_event(data, event);
}

static void read_inbox(void *data)
{
    g_autoptr(Watch) self = data;
    g_atomic_int_set(&self->reading, false);
    watch_catch_up(self);
}

/*
 * Only one read is queued at a time, or a flood would put ever more of them before the next hook.
 */
static void on_inbox_full(void *data)
{
    Watch *self = data;
    if (g_atomic_int_compare_and_exchange(&self->reading, false, true))
        strand_submit(self->strand, JOB_URGENT, read_inbox, watch_ref(self));
}

Watch *watch_new(WorkerContext *worker, const RunInfo *model, uid_t user)
{
    Watch *self = g_atomic_rc_box_new0(Watch);
    self->worker = worker;
    self->model = (RunInfo){
        .agent = g_strdup(model->agent),
        .observe = model->observe,
        .contain = model->contain,
        .untrusted_prompt = model->untrusted_prompt,
        .late = model->late,
        .store_writable = model->store_writable,
        .unsupervised = g_strdup(model->unsupervised),
        .tree = model->tree % TREES_MAX,
        .lost_before = model->lost_before,
        .cgroup = g_strdup(model->cgroup),
        .cgroup_id = model->cgroup_id,
    };
    self->user = user;
    self->strand = strand_new(worker->scheduler, user);
    self->runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
    self->decoder = decoder_new(on_decoded, self);
    self->lost_by_kernel = model->lost_before;
    inboxes_open(worker->inboxes, self->model.tree, on_inbox_full, self);
    return self;
}

Watch *watch_ref(Watch *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void watch_clear(void *data)
{
    Watch *self = data;
    strand_release(self->strand);
    g_ptr_array_unref(self->runs);
    decoder_free(self->decoder);
    g_clear_error(&self->failure);
    g_free((char *)self->model.agent);
    g_free((char *)self->model.unsupervised);
    g_free((char *)self->model.cgroup);
}

void watch_unref(Watch *self)
{
    g_atomic_rc_box_release_full(self, watch_clear);
}

const RunInfo *watch_model(const Watch *self)
{
    return &self->model;
}

uid_t watch_user(const Watch *self)
{
    return self->user;
}

bool watch_has_ended(const Watch *self)
{
    return g_atomic_int_get(&self->ended);
}

bool watch_has_requests(const Watch *self)
{
    return g_atomic_int_get(&self->has_requests);
}

void watch_note_requests(Watch *self)
{
    g_atomic_int_set(&self->has_requests, true);
}

const GPtrArray *watch_runs(const Watch *self)
{
    return self->runs;
}

const GError *watch_failure(const Watch *self)
{
    return self->failure;
}

static void record_losses(Watch *self)
{
    guint64 by_kernel = sensor_reader_lost(self->worker->sensor, self->model.tree);
    guint64 lost = self->lost_here + decoder_take_lost(self->decoder) +
                   (by_kernel - MIN(by_kernel, self->lost_by_kernel));
    self->lost_by_kernel = by_kernel;
    self->lost_here = 0;
    self->has_lost |= lost > 0;
    self->may_lack_questions |= lost > 0;
    for (guint i = 0; lost > 0 && i < self->runs->len; i++) {
        const Run *run = self->runs->pdata[i];
        recorder_note_loss(run_recorder(run), run_now(run), lost);
    }
}

typedef struct {
    Watch *watch;
    Micros deadline;
    guint taken;
    bool hurries;
} CatchUp;

/*
 * If a tree produces records faster than they are read, its hooks would wait for the whole backlog.
 * Such a tree has lost events already. So once a hook has waited for CATCH_UP_TIME, the tree's
 * plain reads are dropped too, and counted as lost.
 */
static void take_record(void *data, const void *bytes, gsize size)
{
    CatchUp *catch_up = data;
    Watch *self = catch_up->watch;
    if (self->has_lost && !catch_up->hurries && ++catch_up->taken % RECORDS_PER_CLOCK_CHECK == 0)
        catch_up->hurries =
            g_atomic_int_get(&self->urgent_jobs) > 0 && boot_clock() > catch_up->deadline;

    if (catch_up->hurries && record_is_plain_read(bytes))
        self->lost_here++;
    else
        decoder_take(self->decoder, bytes, size);
}

void watch_catch_up(Watch *self)
{
    if (self->runs->len == 0)
        return;

    RecordBatch batch = inboxes_take(self->worker->inboxes, self->model.tree);
    self->lost_here += batch.dropped;

    /* The guard must know of a loss before it judges what came after. */
    record_losses(self);
    record_batch_deliver(&batch, take_record, &(CatchUp){self, boot_clock() + CATCH_UP_TIME});
    for (guint i = 0; batch.out_of_order && i < self->runs->len; i++)
        run_note_gap(self->runs->pdata[i], GAP_ORDER,
                     "a kernel record was late, so events may be out of order");
}

typedef struct {
    Watch *watch;
    bool urgent;
    WatchJob *job;
    void *data;
} Submitted;

static void run_submitted(void *data)
{
    g_autofree Submitted *submitted = data;
    g_autoptr(Watch) self = submitted->watch;
    watch_catch_up(self);
    g_atomic_int_add(&self->urgent_jobs, -submitted->urgent);
    submitted->job(self, submitted->data);
}

void watch_submit(Watch *self, JobPriority priority, WatchJob *job, void *data)
{
    Submitted *submitted = g_new(Submitted, 1);
    *submitted = (Submitted){watch_ref(self), priority == JOB_URGENT, job, data};
    g_atomic_int_add(&self->urgent_jobs, submitted->urgent);
    strand_submit(self->strand, priority, run_submitted, submitted);
}

Run *watch_begin_run(Watch *self, GError **error)
{
    Run *run = run_begin(self->worker, self->model, self->user, error);
    if (!run)
        return NULL;

    g_ptr_array_add(self->runs, run);
    hold_answers_begin_guard(run, self->model.cgroup != NULL);
    return run;
}

typedef struct {
    Watch *watch;
    Json *repeats; /* the decoder's folded events, whose counts a successor will receive; or NULL */
} Saved;

static void archive_saved(void *data, Archive *archive)
{
    Saved *saved = data;
    ARCHIVE(archive, saved->watch->lost_by_kernel);
    ARCHIVE(archive, saved->watch->has_lost);
    archive_json(archive, &saved->repeats);
    if (archive->loading)
        decoder_restore(saved->watch->decoder, saved->repeats);
}

static void save_checkpoint(Watch *self, Run *run, bool is_last)
{
    Saved saved = {self};
    if (is_last) {
        saved.repeats = decoder_save(self->decoder);
        redact_line(recorder_redactor(run_recorder(run)), saved.repeats, EXPOSURE_NONE);
    }
    run_save_checkpoint(run, (OwnerState){archive_saved, &saved});
    json_object_put(saved.repeats);
}

Run *watch_restore_run(Watch *self, gint64 id, Restored *restored, GError **error)
{
    Saved saved = {self};
    Run *run = run_restore(self->worker, id, (OwnerState){archive_saved, &saved}, restored, error);
    json_object_put(saved.repeats);
    if (run)
        g_ptr_array_add(self->runs, run);
    self->may_lack_questions = true;
    return run;
}

static void review_runs(Watch *self)
{
    record_losses(self);
    EACH (Run, run, self->runs)
        run_review(run);
}

static bool cgroup_is_gone(const Watch *self)
{
    guint64 id;
    return monitor_cgroup_id(self->worker->monitor, self->model.cgroup, &id, NULL) &&
           id != self->model.cgroup_id;
}

static bool is_over(const Watch *self)
{
    EACH (const Run, run, self->runs)
        if (host_process_count(run_host(run)) > 0)
            return false;
    return !self->model.cgroup || cgroup_is_gone(self);
}

static void tell_monitor_of_tree(const Watch *self, RequestKind kind)
{
    monitor_tell(self->worker->monitor, &(MonitorRequest){kind, .tree = {self->model.tree}}, NULL);
}

static void forget_cgroup(const Watch *self)
{
    if (self->model.cgroup)
        tell_monitor_of_tree(self, REQUEST_FORGET_CGROUP);
}

static void mark_ended(Watch *self)
{
    inboxes_close(self->worker->inboxes, self->model.tree);
    g_ptr_array_set_size(self->runs, 0);
    g_atomic_int_set(&self->ended, true);
}

void watch_fail(Watch *self, const GError *failure)
{
    self->failure = g_error_copy(failure);
    forget_cgroup(self);
    tell_monitor_of_tree(self, REQUEST_END_TREE);
    mark_ended(self);
}

static void end_run(Watch *self, Run *run, WatchEnding ending, bool is_early)
{
    run_end(run);
    if (is_early)
        run_note_gap(run, GAP_INTERRUPTED, "the sensor was unloaded before the session ended");
    if (ending != WATCH_SUSPEND) {
        recorder_finish(run_recorder(run), run_now(run));
        return;
    }
    recorder_flush(run_recorder(run), G_MAXINT64);
    save_checkpoint(self, run, true);
}

bool watch_end(Watch *self, WatchEnding ending, GError **error)
{
    if (watch_has_ended(self))
        return true;

    if (ending != WATCH_SUSPEND)
        forget_cgroup(self);
    watch_catch_up(self);
    review_runs(self);
    bool is_early = ending == WATCH_ABANDON && !is_over(self);
    EACH (Run, run, self->runs)
        end_run(self, run, ending, is_early);

    bool stored = worker_context_commit(self->worker, error);
    if (ending != WATCH_SUSPEND)
        tell_monitor_of_tree(self, REQUEST_END_TREE);
    mark_ended(self);
    return stored;
}

bool watch_flush(Watch *self, GError **error)
{
    if (watch_has_ended(self) || is_over(self))
        return watch_end(self, WATCH_FINISH, error);

    review_runs(self);
    EACH (Run, run, self->runs)
        recorder_flush(run_recorder(run), G_MAXINT64);
    return worker_context_commit(self->worker, error);
}

/* The kernel asks again about a stream by itself. */
static void fetch_open_questions(Watch *self)
{
    self->may_lack_questions = false;
    MonitorRequest request = {REQUEST_OPEN_QUESTIONS, .tree = {self->model.tree}};
    g_autoptr(GString) reply = monitor_ask_bytes(self->worker->monitor, &request, NULL, NULL);
    if (!reply)
        return;
    watch_catch_up(self);
    RecordBatch batch = {g_byte_array_append(g_byte_array_new(), (guint8 *)reply->str, reply->len)};
    record_batch_deliver(&batch, take_record, &(CatchUp){self, G_MAXINT64});
}

static void tick(Watch *self, void *unused)
{
    g_atomic_int_set(&self->ticking, false);
    if (watch_has_ended(self))
        return;
    if (self->worker->system_daemon && is_over(self)) {
        watch_end(self, WATCH_FINISH, NULL);
        return;
    }

    review_runs(self);
    if (self->may_lack_questions)
        fetch_open_questions(self);
    EACH (Run, run, self->runs) {
        run_sample_usage(run, self->has_lost);
        run_tick(run);
        recorder_flush(run_recorder(run), run_now(run));
        if (checkpoint_is_due(run_recorder(run), run_now(run)))
            save_checkpoint(self, run, false);
        run_commit(run, NULL);
    }
}

void watch_tick(Watch *self)
{
    if (g_atomic_int_compare_and_exchange(&self->ticking, false, true))
        watch_submit(self, JOB_BACKGROUND, tick, NULL);
}
