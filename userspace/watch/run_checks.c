#include "userspace/watch/run_checks.h"

#define CLOCK_SLACK (2 * SECOND)
#define SAMPLE_PERIOD (60 * SECOND)
#define START_TIME_SLACK SECOND /* /proc counts in ticks */

typedef struct {
    Micros sampled; /* when the long-running processes were last measured */
    Micros slept;   /* how far the boot clock was ahead of the monotonic one at the last check */
    Micros stepped; /* how far the wall clock was from the run's time */
    guint64 files_learnt; /* the kernel's count of secret files before it learnt this run's */
} Checks;

static Checks *state_of(const Run *run)
{
    return run_state(run, &run_checks_part);
}

static void init_state(void *state, const Run *run)
{
    Checks *self = state;
    self->sampled = run_now(run);
    self->slept = boot_clock() - g_get_monotonic_time();
    self->files_learnt = sensor_reader_files_learnt(run_worker(run)->sensor);
}

static void archive_state(void *state, Archive *archive)
{
    Checks *self = state;
    ARCHIVE(archive, self->slept);
    ARCHIVE(archive, self->stepped);
    ARCHIVE(archive, self->files_learnt);
}

static void check_clocks(Run *self)
{
    Micros before = boot_clock();
    Micros slept = before - g_get_monotonic_time();
    Micros stepped = g_get_real_time() - before - run_clock_offset(self);
    bool was_held_up = boot_clock() - before > CLOCK_SLACK / 2;
    if (was_held_up)
        return;

    if (slept - state_of(self)->slept > CLOCK_SLACK)
        run_note_gap(self, GAP_SUSPEND,
                     "the host was suspended, so windows of time are longer than the work was");
    if (ABS(stepped - state_of(self)->stepped) > CLOCK_SLACK)
        run_note_gap(self, GAP_CLOCK,
                     "the wall clock was stepped; times go on from the run's start, and differ "
                     "from other logs");
    state_of(self)->slept = slept;
    state_of(self)->stepped = stepped;
}

/*
 * Records a suspend, a step of the wall clock, or that the kernel may have forgotten a secret file.
 */
static void check_for_gaps(Run *self)
{
    check_clocks(self);
    const SensorReader *sensor = run_worker(self)->sensor;
    if (!sensor_reader_may_have_forgotten(sensor, state_of(self)->files_learnt))
        return;

    state_of(self)->files_learnt = sensor_reader_files_learnt(sensor);
    run_note_gap(self, GAP_FLOW,
                 "the host's sessions have so many secret files that the kernel may know some only "
                 "by their usual names");
}

/*
 * A process that started later has only reused the pid. If the monitor can't tell, the answer is
 * no.
 */
static bool has_ended(const Run *self, const Process *process)
{
    ProcessInfo found;
    if (!monitor_process(run_worker(self)->monitor, (pid_t)process->pid, &found, NULL))
        return false;
    return !found.lives ||
           found.running.started + run_clock_offset(self) > process->started + START_TIME_SLACK;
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
            recorder_take_kernel(run_recorder(self), &exit);
    }
}

static void sample_process(Run *self, guint32 pid)
{
    ProcessUsage usage;
    MonitorRequest request = {REQUEST_USAGE, .member = {run_tree(self), (pid_t)pid}};
    if (!monitor_ask(run_worker(self)->monitor, &request, &usage, sizeof usage, NULL) ||
        !usage.peak)
        return;

    KernelEvent event = {.time = run_now(self),
                         .pid = pid,
                         .kind = KERNEL_USAGE,
                         .count = 1,
                         .cpu = usage.cpu,
                         .peak = usage.peak,
                         .bytes = usage.written,
                         .stored = usage.stored};
    recorder_take_kernel(run_recorder(self), &event);
}

/* The kernel reports a process's usage when it exits, so a runaway process has to be sampled. */
void run_sample_usage(Run *self, bool has_lost_events)
{
    Micros now = run_now(self);
    if (now < state_of(self)->sampled + SAMPLE_PERIOD)
        return;
    state_of(self)->sampled = now;

    g_autoptr(GArray) pids = host_old_processes(run_host(self), now - SAMPLE_PERIOD);
    for (guint i = 0; i < pids->len; i++)
        sample_process(self, g_array_index(pids, guint32, i));

    /* An exit may be among the lost events, and the run would then never end. */
    if (has_lost_events)
        run_supply_exits(self, pids);
}

const RunPart run_checks_part = {sizeof(Checks), init_state, NULL, archive_state,
                                 .review = check_for_gaps};
