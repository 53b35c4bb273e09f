#include "userspace/daemon/resumption.h"

#include <signal.h>
#include <sys/stat.h>

#include "correlator/base/log.h"
#include "userspace/launch/cgroup.h"
#include "userspace/probe/procfs.h"
#include "userspace/record/stream.h"

#define FAMILY "daemon"
#define SUSPENDED "suspended"
#define START_TIME_SLACK SECOND /* /proc counts in ticks */

void resumption_suspend(Daemon *daemon)
{
    daemon_settle(daemon);
    EACH (const Watch, watch, daemon->watches)
        recorder_flush(watch->recorder, G_MAXINT64);
    g_autoptr(Json) state = json_object_new_object();
    g_autoptr(Redactor) redactor = redactor_new();
    redact_line(redactor, json_put(state, "folds", sensor_save(daemon->sensor)), EXPOSURE_NONE);
    if (daemon_commit(daemon, NULL))
        store_put_state(daemon->store, FAMILY, SUSPENDED, state, NULL);
    while (daemon->watches->len)
        daemon_drop(daemon, daemon->watches->pdata[0]);
}

static bool take_first(const Entry *entry, void *data)
{
    *(Json **)data = entry_object(entry);
    return false;
}

/* The correlator is a function of its events, so feeding it the stored ones restores its state. */
static Watch *restore(Daemon *daemon, gint64 run, GError **error)
{
    g_autoptr(Stream) stream = stream_load(daemon->store, run, "log fact loss kernel", error);
    g_autoptr(Policy) policy = stream ? stream_policy(stream, error) : NULL;
    if (!policy || !store_resume_run(daemon->store, run, error))
        return NULL;
    Recorder *recorder = recorder_new(&(RecorderSetup){daemon->lexicon, policy}, stream->run, NULL);
    Watch *watch = daemon_add(daemon, stream->run, recorder);
    for (guint i = 0; i < stream->items->len; i++) {
        const StreamItem *item = &g_array_index(stream->items, StreamItem, i);
        json_object_put(stream_feed(item, recorder).decision);
        watch->lost += streq(field_text(item->line, "event"), log_kind_names[LOG_LOSS])
                           ? field_int(item->line, "count")
                           : 0;
        watch->inputs = watch->lines += item->line != NULL;
    }
    recorder_resume(recorder, daemon->store, run);
    watch_note_policy(watch, daemon->policy);
    return watch;
}

static void close_abandoned(Daemon *daemon, gint64 run, Json *first)
{
    /* If a `run` and its watchdog were both killed, its agent may still be there. */
    struct stat status;
    const char *path = field_text(first, "cgroup");
    if (path && !field_flag(first, "lasting") &&
        kill((pid_t)field_int(first, "sensor_pid"), 0) < 0 && stat(path, &status) == 0 &&
        (gint64)status.st_ino == field_int(first, "cgroup_id"))
        cgroup_remove_abandoned(path);
    const char gap[] =
        "{\"name\":\"interrupted\",\"detail\":\"the sensor stopped before the session ended\"}";
    Micros now = g_get_real_time();
    if (!store_resume_run(daemon->store, run, NULL))
        return;
    store_append(daemon->store, &(Entry){0, run, WHOLE_RUN, "gap", now, 1, gap, strlen(gap)});
    store_end_run(daemon->store, run, now);
}

static bool is_running(const Watch *watch, const Process *process)
{
    Running running;
    if (!procfs_read((pid_t)process->pid, &running))
        return false;

    /* One that started later has only inherited the pid. */
    return running.started + watch->offset <= process->started + START_TIME_SLACK;
}

/*
 * A daemon that is killed has read some exits from the ring and not yet stored them. Their
 * processes would count as living for ever, and their run would never end.
 */
static void supply_missing_exits(Daemon *daemon, const Watch *watch)
{
    const Host *host = watch_host(watch);
    g_autoptr(GArray) pids = host_old_processes(host, G_MAXINT64);
    g_autoptr(GPtrArray) ended = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref);
    for (guint i = 0; i < pids->len; i++) {
        Process *process = (Process *)host_process(host, g_array_index(pids, guint32, i));
        if (!is_running(watch, process))
            g_ptr_array_add(ended, process_ref(process));
    }

    /* The kernel reports an exit before the process is gone, so the ring has all that it will. */
    daemon_drain(daemon);
    EACH (const Process, process, ended) {
        KernelEvent exit = {
            .time = watch_now(watch), .pid = process->pid, .kind = KERNEL_EXIT, .count = 1};
        if (!process->exited)
            recorder_take_kernel(watch->recorder, &exit);
    }
}

void resumption_resume(Daemon *daemon)
{
    g_autoptr(Json) state =
        daemon->lasting ? store_state(daemon->store, FAMILY, SUSPENDED, NULL) : NULL;
    g_autoptr(Json) sessions = store_sessions(daemon->store, OPEN_RUNS, NULL, NULL);
    Json *suspended = field(state, SUSPENDED);
    for (gsize i = 0; i < items_count(sessions); i++) {
        gint64 run = field_int(item_at(sessions, i), "run");
        g_autoptr(Json) first = NULL;
        g_autoptr(GError) error = NULL;
        if (field_flag(item_at(sessions, i), "live"))
            continue;
        store_each(daemon->store, &(Query){run, WHOLE_RUN, "run"}, take_first, &first, NULL);
        bool ours = field_int(first, "sensor") == sensor_instance(daemon->sensor);
        const Watch *watch = ours ? restore(daemon, run, &error) : NULL;
        if (error)
            log_message("%s", error->message);
        /* One that a stopped system daemon left is that daemon's to judge. */
        if (!watch && (daemon->lasting || !field_flag(first, "lasting")))
            close_abandoned(daemon, run, first);
        else if (watch && !suspended)
            recorder_note_gap(watch->recorder, watch_now(watch), "restart",
                              "the daemon died, and its last events may be missing");
    }
    if (suspended) {
        sensor_restore(daemon->sensor, field(suspended, "folds"));
        store_put_state(daemon->store, FAMILY, SUSPENDED, NULL, NULL);
    }
    EACH (const Watch, watch, daemon->watches)
        supply_missing_exits(daemon, watch);
    daemon_commit(daemon, NULL);
}
