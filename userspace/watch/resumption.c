#include "userspace/watch/resumption.h"

#include <malloc.h>

#include "correlator/base/log.h"
#include "userspace/record/stream.h"
#include "userspace/watch/run_checks.h"

#define FAMILY "daemon"

static char *suspended_key(const WorkerContext *worker)
{
    return g_strdup_printf("suspended %" G_GINT64_FORMAT, sensor_reader_instance(worker->sensor));
}

bool resumption_note_suspended(WorkerContext *worker)
{
    g_autofree char *key = suspended_key(worker);
    g_autoptr(Json) nothing = json_object_new_object();
    return store_put_state(worker->store, FAMILY, key, nothing, NULL);
}

/*
 * The note is removed before the ring is read again, or a later kill would look like a clean stop.
 */
static bool take_suspended_note(const WorkerContext *worker)
{
    g_autofree char *key = suspended_key(worker);
    g_autoptr(Json) state = store_state(worker->store, FAMILY, key, NULL);
    if (!field(state, key))
        return false;
    return store_put_state(worker->store, FAMILY, key, NULL, NULL);
}

static void close_interrupted(Store *store, gint64 run)
{
    const char gap[] =
        "{\"name\":\"interrupted\",\"detail\":\"the sensor stopped before the session ended\"}";
    Micros now = g_get_real_time();
    store_append(store, &(Entry){0, run, WHOLE_RUN, "gap", now, 1, gap, strlen(gap)});
    store_end_run(store, run, now);
}

/* The stored runs of one tree, and how they are to be restored. */
typedef struct {
    WorkerContext *worker;
    Watch *watch;
    GArray *runs; /* gint64 */
    bool suspended, wary;
} Resumed;

static void restore_run(const Resumed *self, gint64 id)
{
    g_autoptr(GError) error = NULL;
    Restored restored = self->wary ? RESTORED_LINES_ALONE : RESTORED_WHOLE;
    Run *run = watch_restore_run(self->watch, id, &restored, &error);
    if (!run) {
        log_message("%s", error->message);
        close_interrupted(self->worker->store, id);
        return;
    }

    if (restored == RESTORED_LINES_ALONE)
        run_note_gap(run, GAP_RESTART,
                     "what the kernel had shown before a restart could not be restored");
    else if (!self->suspended)
        run_note_gap(run, GAP_RESTART, "the daemon died, and its last events may be missing");
}

/*
 * A worker that is killed has read some exits from the ring and not yet stored them. Their
 * processes would count as living for ever, and their run would never end.
 */
static void supply_missing_exits(Watch *watch)
{
    for (guint i = 0; i < watch_runs(watch)->len; i++) {
        Run *run = watch_runs(watch)->pdata[i];
        g_autoptr(GArray) ended = run_find_ended(run);

        /*
         * An exit is in the ring before its process is gone, so any that was not lost is read now.
         */
        watch_catch_up(watch);
        run_supply_exits(run, ended);
    }
}

static void restore(Watch *watch, void *data)
{
    g_autofree Resumed *self = data;
    g_autoptr(GArray) runs = self->runs;
    for (guint i = 0; i < runs->len; i++)
        restore_run(self, g_array_index(runs, gint64, i));
    /* Every line was parsed again, and glibc keeps that memory unless it is told to return it. */
    malloc_trim(0);

    if (watch_runs(watch)->len == 0) {
        g_autoptr(GError) failure = NULL;
        fail(&failure, "refused: the session could not be carried on after a restart");
        watch_fail(watch, failure);
        return;
    }
    supply_missing_exits(watch);
    watch_note_requests(watch);
}

/* If a `run` and its watchdog were both killed, its agent may still be there. */
static void close_abandoned(const WorkerContext *worker, gint64 run, const RunInfo *info)
{
    /*
     * A `run` leaves the open runs of a stopped system daemon alone: that daemon may carry them on.
     */
    if (info->system_daemon && !worker->system_daemon)
        return;

    if (info->cgroup && !info->system_daemon) {
        MonitorRequest request = {REQUEST_REMOVE_CGROUP};
        REQUEST_SET_TEXT(request.cgroup.path, info->cgroup);
        monitor_tell(worker->monitor, &request, NULL);
    }
    if (store_resume_run(worker->store, run, NULL))
        close_interrupted(worker->store, run);
}

/* Returns whether the run is carried on. */
static bool take_over(GHashTable *trees, const Resumed *common, const StoredSession *stored)
{
    WorkerContext *worker = common->worker;
    gint64 run = stored->run;
    g_autoptr(Json) first_line = stream_first_line(worker->store, run, NULL);
    RunInfo info = run_info_read(first_line);
    if (info.sensor != sensor_reader_instance(worker->sensor) ||
        !store_resume_run(worker->store, run, NULL)) {
        close_abandoned(worker, run, &info);
        return false;
    }

    Resumed *tree = g_hash_table_lookup(trees, GUINT_TO_POINTER(info.tree));
    if (!tree) {
        tree = g_memdup2(common, sizeof *common);
        tree->watch = watch_new(worker, &info, info.snapshot.uid);
        tree->runs = g_array_new(FALSE, FALSE, sizeof(gint64));
        g_hash_table_insert(trees, GUINT_TO_POINTER(info.tree), tree);
    }
    g_array_append_val(tree->runs, run);
    return true;
}

guint resumption_resume(WatchTable *table, WorkerContext *worker, bool wary)
{
    Resumed common = {worker, .suspended = take_suspended_note(worker), .wary = wary};
    g_autoptr(GPtrArray) sessions = store_sessions(worker->store, OPEN_RUNS, NULL, NULL);
    g_autoptr(GHashTable) trees = g_hash_table_new(NULL, NULL);
    guint count = 0;
    for (gsize i = 0; sessions && i < sessions->len; i++)
        if (!((const StoredSession *)sessions->pdata[i])->live)
            count += take_over(trees, &common, sessions->pdata[i]);
    worker_context_commit(worker, NULL);

    GHashTableIter each;
    g_hash_table_iter_init(&each, trees);
    for (Resumed *tree; g_hash_table_iter_next(&each, NULL, (void **)&tree);) {
        g_autoptr(Watch) watch = tree->watch;
        watch_table_put(table, watch);
        watch_submit(watch, JOB_BACKGROUND, restore, tree);
    }
    return count;
}
