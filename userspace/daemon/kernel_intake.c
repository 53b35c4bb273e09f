#include "userspace/daemon/kernel_intake.h"

#include <sys/stat.h>

#include "userspace/daemon/guard.h"
#include "userspace/daemon/secret_survey.h"

/* The kernel's table of tainted files drops the oldest, but not those that hold a real secret. */
static void pin_taint(const Run *run, const KernelEvent *event)
{
    bool writes = (event->kind == KERNEL_WRITE || event->writes) && !event->folded;
    if (!writes || !S_ISREG(event->mode) || !host_finds_secret_in(run_host(run), event->file))
        return;
    if (!sensor_reader_pin_taint(run->services->sensor, event->file) || !event->tainted)
        return;

    bool was_followed = false;
    MonitorRequest request = {REQUEST_HAS_TAINT, .file = event->file};
    monitor_ask(run->services->monitor, &request, &was_followed, sizeof was_followed, NULL);
    if (!was_followed)
        run_note_gap(run, GAP_FLOW,
                     "so many files were written at once that one with a secret was not followed "
                     "for a moment");
}

void run_take_kernel(Run *run, const KernelEvent *event)
{
    if (event->kind == KERNEL_OPEN)
        secret_survey_follow(run, event);

    Redactor *redactor = recorder_redactor(run->recorder);
    g_autofree char *path = event->path ? redact_path(redactor, event->path) : NULL;
    g_autofree char *other = event->other ? redact_path(redactor, event->other) : NULL;
    g_autofree char *cwd = event->cwd ? redact_path(redactor, event->cwd) : NULL;
    g_autofree char *host = event->host ? redact_host(redactor, event->host) : NULL;
    if (event->argv)
        redact_argv(redactor, event->argv);

    KernelEvent clean = *event;
    clean.path = path ?: event->path;
    clean.other = other ?: event->other;
    clean.cwd = cwd ?: event->cwd;
    clean.host = host ?: event->host;
    clean.time += run->offset;
    clean.started += event->started ? run->offset : 0;
    recorder_take_kernel(run->recorder, &clean);

    if (event->kind == KERNEL_HOLD)
        guard_pass_on_answer(run, event);
    if (sensor_reader_guard_mode(run->services->sensor, run->tree) == GUARD_STRICT && !event->plain)
        guard_update(run, NULL);
    pin_taint(run, event);
}
