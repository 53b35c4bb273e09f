#include <sys/stat.h>

#include "userspace/daemon/daemon.h"
#include "userspace/probe/procfs.h"

#define CLOCK_SLACK (2 * SECOND)
#define SAMPLE_PERIOD (60 * SECOND)

Micros watch_now(const Watch *self)
{
    return sensor_clock() + self->offset;
}

const Host *watch_host(const Watch *self)
{
    return correlator_host(recorder_correlator(self->recorder));
}

void watch_note_policy(const Watch *self, const Policy *policy)
{
    if (streq(policy->text, correlator_context(recorder_correlator(self->recorder))->policy->text))
        return;
    Json *line = log_event_new(LOG_POLICY, watch_now(self));
    json_put_text(line, "text", policy->text);
    recorder_take_fact(self->recorder, line);
}

void watch_note_forgery(const Watch *self, pid_t pid, const char *what)
{
    Json *line = log_event_new(LOG_FORGERY, watch_now(self));
    json_put_int(line, "pid", pid);
    json_put_text(line, "what", what);
    recorder_take_fact(self->recorder, line);
}

void watch_check_clocks(Watch *self)
{
    Micros before = sensor_clock();
    Micros slept = before - g_get_monotonic_time();
    Micros stepped = g_get_real_time() - before - self->offset;
    if (sensor_clock() - before >
        CLOCK_SLACK / 2) /* this process was held up between the readings */
        return;
    if (slept - self->slept > CLOCK_SLACK)
        recorder_note_gap(
            self->recorder, watch_now(self), "suspend",
            "the host was suspended, so windows of time are longer than the work was");
    if (ABS(stepped - self->stepped) > CLOCK_SLACK)
        recorder_note_gap(self->recorder, watch_now(self), "clock",
                          "the wall clock was stepped; times go on from the run's start, and "
                          "differ from other logs");
    self->slept = slept;
    self->stepped = stepped;
}

/* A process tells what it used when it ends, which a runaway one does not. */
void watch_sample_usage(Watch *self)
{
    Micros now = watch_now(self);
    if (now < self->sampled + SAMPLE_PERIOD)
        return;
    self->sampled = now;
    g_autoptr(GArray) pids = host_old_processes(watch_host(self), now - SAMPLE_PERIOD);
    for (guint i = 0; i < pids->len; i++) {
        KernelEvent event = {
            .time = now, .pid = g_array_index(pids, guint32, i), .kind = KERNEL_USAGE, .count = 1};
        bool lives = procfs_read_usage(&event);
        /* With events lost, an exit may be among them, and the run would never end. */
        event.kind = lives ? KERNEL_USAGE : KERNEL_EXIT;
        if (lives || self->lost)
            recorder_take_kernel(self->recorder, &event);
    }
}

bool watch_is_over(const Watch *self)
{
    struct stat status;
    return host_is_deserted(watch_host(self)) &&
           (!self->cgroup_path || stat(self->cgroup_path, &status) < 0 ||
            status.st_ino != self->cgroup);
}
