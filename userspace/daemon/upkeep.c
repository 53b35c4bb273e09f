#include "userspace/daemon/upkeep.h"

#include <malloc.h>

#include "correlator/base/log.h"
#include "userspace/search/terms.h"
#include "userspace/store/retention.h"

#define TICK (SECOND / 5)
#define IDLE_TICKS_A_DETACH 5
#define TICKS_AN_INDEXING 300
#define DAY (86400.0 * SECOND)

struct Upkeep {
    WorkerContext *worker;
    WatchTable *watches;
    JobFunc *on_store_lost;
    void *data;

    /* Each of these two jobs is under way at most once. All six flags are atomic. */
    int checking_sensor, tending_store;
    int sensor_is_idle, wants_pruning, wants_indexing, wants_trimming;
    guint ticks;

    /* For the job that checks the sensor. */
    guint idle_ticks;
    guint64 skipped;
    bool knows_skipped, store_lost;
};

static void note_in_runs(Watch *watch, void *data)
{
    const Gap *gap = data;
    EACH (const Run, run, watch_runs(watch))
        run_note_gap(run, gap->kind, gap->detail);
}

static void note_everywhere(const GPtrArray *watches, const Gap *gap)
{
    EACH (Watch, watch, watches)
        watch_submit(watch, JOB_BACKGROUND, note_in_runs, (void *)gap);
}

static void take_status(Upkeep *self, MonitorStatus status)
{
    static const Gap skipped = {
        GAP_SKIPPED, "the kernel skipped a program of the sensor, so events may be missing"};
    static const Gap removed = {
        GAP_STORE, "the store was removed or replaced while it was in use, and has been put back"};

    g_autoptr(GPtrArray) watches = watch_table_list(self->watches);
    if (self->knows_skipped && status.skipped > self->skipped)
        note_everywhere(watches, &skipped);
    self->skipped = status.skipped;
    self->knows_skipped = true;

    if (!status.store_in_place && !self->store_lost) {
        self->store_lost = true;
        note_everywhere(watches, &removed);
        scheduler_post(self->worker->scheduler, self->on_store_lost, self->data);
    }

    self->idle_ticks = watches->len ? 0 : self->idle_ticks + 1;
    if (self->idle_ticks > 0 && self->idle_ticks % IDLE_TICKS_A_DETACH == 0)
        watch_table_detach_if_idle(self->watches);
    g_atomic_int_set(&self->sensor_is_idle, watches->len == 0 && !status.attached);
}

static void check_sensor(void *data)
{
    Upkeep *self = data;
    MonitorStatus status;
    if (monitor_ask(self->worker->monitor, &(MonitorRequest){REQUEST_STATUS}, &status,
                    sizeof status, NULL))
        take_status(self, status);
    g_atomic_int_set(&self->checking_sensor, false);
}

bool upkeep_prune(Upkeep *self, Micros patience)
{
    g_autoptr(Policy) policy = worker_context_policy(self->worker);
    Retention limits = {(Micros)(policy->store.days * DAY),
                        (Micros)(policy->store.evidence_days * DAY),
                        (gint64)(policy->store.mib * (1 << 20))};
    g_autoptr(GError) error = NULL;
    Store *store = self->worker->store;
    bool has_more = store_prune(store, &limits, store_read_clocks(store), patience, &error);
    if (error)
        log_message("%s", error->message);
    return has_more;
}

static void tend_store(void *data)
{
    Upkeep *self = data;
    WorkerContext *worker = self->worker;
    if (store_needs_merge(worker->store))
        store_merge_log(worker->store);
    if (worker_context_store_is_failing(worker))
        worker_context_commit(worker, NULL);

    bool prunes = g_atomic_int_compare_and_exchange(&self->wants_pruning, true, false);
    if (prunes && upkeep_prune(self, TICK))
        g_atomic_int_set(&self->wants_pruning, true);
    else if (prunes)
        monitor_tell(worker->monitor, &(MonitorRequest){REQUEST_REMOVE_OLD_COPIES}, NULL);

    /*
     * A failure is ignored until the next time, because a search still finds what is not indexed,
     * only more slowly.
     */
    bool indexes = g_atomic_int_compare_and_exchange(&self->wants_indexing, true, false);
    if (indexes && terms_index(worker->store, true, TICK, NULL))
        g_atomic_int_set(&self->wants_indexing, true);

    /* glibc keeps the memory that an ended run has freed, unless it is told to return it. */
    bool has_more =
        g_atomic_int_get(&self->wants_pruning) || g_atomic_int_get(&self->wants_indexing);
    if (!has_more && g_atomic_int_compare_and_exchange(&self->wants_trimming, true, false))
        malloc_trim(0);
    g_atomic_int_set(&self->tending_store, false);
}

static void start_once(Upkeep *self, int *under_way, JobFunc *job)
{
    if (g_atomic_int_compare_and_exchange(under_way, false, true))
        scheduler_submit(self->worker->scheduler, JOB_OF_DAEMON, job, self);
}

static gboolean tick(void *data)
{
    Upkeep *self = data;
    WorkerContext *worker = self->worker;

    /* Disarm the timer first, so that a watch which is added from now on starts it again. */
    g_source_set_ready_time(worker->ticker, -1);
    sensor_reader_promise_answers(worker->sensor);
    bool one_has_ended = watch_table_sweep(self->watches);
    if (one_has_ended) {
        g_atomic_int_set(&self->wants_pruning, true);
        g_atomic_int_set(&self->wants_trimming, worker->system_daemon);
    }
    if ((one_has_ended && worker->system_daemon) || ++self->ticks % TICKS_AN_INDEXING == 0)
        g_atomic_int_set(&self->wants_indexing, true);
    g_autoptr(GPtrArray) watches = watch_table_list(self->watches);
    EACH (Watch, watch, watches)
        watch_tick(watch);

    bool has_chores = g_atomic_int_get(&self->tending_store) ||
                      g_atomic_int_get(&self->wants_pruning) ||
                      g_atomic_int_get(&self->wants_indexing) || store_needs_merge(worker->store) ||
                      worker_context_store_is_failing(worker);
    if (has_chores)
        start_once(self, &self->tending_store, tend_store);

    bool is_idle = watches->len == 0 && !has_chores && g_atomic_int_get(&self->sensor_is_idle);
    start_once(self, &self->checking_sensor, check_sensor);
    if (!is_idle)
        g_source_set_ready_time(worker->ticker, g_get_monotonic_time() + TICK);
    return G_SOURCE_CONTINUE;
}

Upkeep *upkeep_new(WorkerContext *worker, WatchTable *watches, JobFunc *on_store_lost, void *data)
{
    Upkeep *self = g_new(Upkeep, 1);
    *self = (Upkeep){worker, watches, on_store_lost, data};
    self->wants_indexing = worker->system_daemon;
    worker->ticker = scheduler_new_timer(worker->scheduler, tick, self);
    worker_context_wake(worker);
    return self;
}
