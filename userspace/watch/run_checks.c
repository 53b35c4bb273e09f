#include "userspace/watch/run_checks.h"

#define CLOCK_SLACK (2 * SECOND)
#define SAMPLE_PERIOD (60 * SECOND)
#define START_TIME_SLACK SECOND /* /proc counts in ticks */

static void check_clocks(Run *self)
{
    Micros before = boot_clock();
    Micros slept = before - g_get_monotonic_time();
    Micros stepped = g_get_real_time() - before - self->offset;
    bool was_held_up = boot_clock() - before > CLOCK_SLACK / 2;
    if (was_held_up)
        return;

    if (slept - self->slept > CLOCK_SLACK)
        run_note_gap(self, GAP_SUSPEND,
                     "the host was suspended, so windows of time are longer than the work was");
    if (ABS(stepped - self->stepped) > CLOCK_SLACK)
        run_note_gap(self, GAP_CLOCK,
                     "the wall clock was stepped; times go on from the run's start, and differ "
                     "from other logs");
    self->slept = slept;
    self->stepped = stepped;
}

void run_check_for_gaps(Run *self)
{
    check_clocks(self);
    const SensorReader *sensor = self->worker->sensor;
    if (!sensor_reader_may_have_forgotten(sensor, self->files_learnt))
        return;

    self->files_learnt = sensor_reader_files_learnt(sensor);
    run_note_gap(self, GAP_FLOW,
                 "the host's sessions have so many secret files that the kernel may know some only "
                 "by their usual names");
}

/* One that started later has only inherited the pid. If the monitor can't tell, it lives. */
static bool has_ended(const Run *self, const Process *process)
{
    ProcessInfo found;
    if (!monitor_process(self->worker->monitor, (pid_t)process->pid, &found, NULL))
        return false;
    return !found.lives ||
           found.running.started + self->offset > process->started + START_TIME_SLACK;
}

GArray *run_find_ended(const Run *self)
{
    GArray *pids = host_old_processes(run_host(self), G_MAXINT64);
    for (guint i = pids->len; i-- > 0;)
        if (!has_ended(self, host_process(run_host(self), g_array_index(pids, guint32, i))))
            g_array_remove_index_fast(pids, i);
    return pids;
}

void run_supply_exits(Run *self, const GArray *pids)
{
    for (guint i = 0; i < pids->len; i++) {
        KernelEvent exit = {.time = run_now(self),
                            .pid = g_array_index(pids, guint32, i),
                            .kind = KERNEL_EXIT,
                            .count = 1};
        const Process *process = host_process(run_host(self), exit.pid);
        if (process && has_ended(self, process))
            recorder_take_kernel(self->recorder, &exit);
    }
}

static void sample_process(Run *self, guint32 pid)
{
    ProcessUsage usage;
    MonitorRequest request = {REQUEST_USAGE, pid};
    if (!monitor_ask(self->worker->monitor, &request, &usage, sizeof usage, NULL) || !usage.peak)
        return;

    KernelEvent event = {.time = run_now(self),
                         .pid = pid,
                         .kind = KERNEL_USAGE,
                         .count = 1,
                         .cpu = usage.cpu,
                         .peak = usage.peak,
                         .bytes = usage.written,
                         .stored = usage.stored};
    recorder_take_kernel(self->recorder, &event);
}

/* A process tells what it used when it ends, which a runaway one does not. */
void run_sample_usage(Run *self, bool has_lost_events)
{
    Micros now = run_now(self);
    if (now < self->sampled + SAMPLE_PERIOD)
        return;
    self->sampled = now;

    g_autoptr(GArray) pids = host_old_processes(run_host(self), now - SAMPLE_PERIOD);
    for (guint i = 0; i < pids->len; i++)
        sample_process(self, g_array_index(pids, guint32, i));

    /* An exit may be among the lost events, and the run would then never end. */
    if (has_lost_events)
        run_supply_exits(self, pids);
}
