#include "userspace/watch/kernel_intake.h"

#include <sys/stat.h>

#include "userspace/watch/command_answers.h"
#include "userspace/watch/file_protection.h"
#include "userspace/watch/hold_answers.h"
#include "userspace/watch/kept_carriers.h"
#include "userspace/watch/linked_changes.h"
#include "userspace/watch/looks.h"
#include "userspace/watch/notices.h"
#include "userspace/watch/secret_survey.h"

/* The kernel's count of tainted objects at one moment. */
typedef struct {
    guint64 count;
    Micros time;
} TaintCount;

typedef struct {
    TaintCount earlier, latest;
} TaintCounts;

static TaintCounts *state_of(const Run *run)
{
    return run_state(run, &kernel_intake_part);
}

/*
 * Whether so many objects may have been tainted since the event that the kernel's table has dropped
 * the event's file. It compares with a count that was read before the event, and so errs towards
 * yes.
 */
static bool may_have_been_dropped(Run *run, const KernelEvent *event)
{
    guint64 count = sensor_reader_objects_tainted(run_worker(run)->sensor);
    TaintCounts *counts = state_of(run);
    if (event->time >= counts->latest.time) {
        counts->earlier = counts->latest;
        counts->latest = (TaintCount){count, boot_clock()};
    }
    return count - counts->earlier.count > TAINTED_OBJECTS_MAX / 2;
}

/*
 * The kernel's table of tainted files drops the oldest. Pinning keeps those that hold a real
 * secret.
 */
static void pin_taint(Run *run, const KernelEvent *event)
{
    bool writes = (event->kind == KERNEL_WRITE || event->writes) && !event->folded;
    const TaintStep *step = writes && S_ISREG(event->mode)
                                ? flow_secret_in(host_flow(run_host(run)), event->file)
                                : NULL;
    if (!step)
        return;
    kept_carriers_add(run, event, step);
    if (!sensor_reader_pin_taint(run_worker(run)->sensor, event->file) || !event->tainted ||
        !may_have_been_dropped(run, event))
        return;

    bool was_followed = false;
    MonitorRequest request = {REQUEST_HAS_TAINT, .has_taint = {event->file}};
    monitor_ask(run_worker(run)->monitor, &request, &was_followed, sizeof was_followed, NULL);
    if (!was_followed)
        run_note_gap(run, GAP_FLOW,
                     "so many files were written at once that one with a secret was not followed "
                     "for a moment");
}

static void look_at_file(Run *run, const KernelEvent *event)
{
    g_autofree char *new_secret =
        event->kind == KERNEL_OPEN ? secret_survey_follow(run, event) : NULL;
    if (new_secret)
        kept_carriers_add_secret(run, event, new_secret);
    looks_follow_read(run, event);
}

/* Whoever is refused may ask for a report at once, and that must not say `clean`. */
static void store_refusals(Run *run, guint known)
{
    if (refusals_count(host_refusals(run_host(run))) == known)
        return;
    recorder_flush(run_recorder(run), G_MAXINT64);
    run_commit(run, NULL);
}

void run_take_kernel(Run *run, const KernelEvent *event)
{
    if (event->kind == KERNEL_HOLD && hold_answers_settle_stray(run, event))
        return;
    if (event->kind == KERNEL_OPEN || event->kind == KERNEL_READ)
        look_at_file(run, event);
    linked_changes_follow(run, event);

    Redactor *redactor = recorder_redactor(run_recorder(run));
    g_autofree char *full = file_protection_full_path(run, event);
    g_autofree char *path = event->path ? redact_path(redactor, full ?: event->path) : NULL;
    g_autofree char *other = event->other ? redact_path(redactor, event->other) : NULL;
    g_autofree char *cwd = event->cwd ? redact_path(redactor, event->cwd) : NULL;
    g_autofree char *host = event->host ? redact_host(redactor, event->host) : NULL;
    g_auto(GStrv) variables =
        event->kind == KERNEL_COMMAND ? command_answers_choose_variables(run, event->argv) : NULL;
    if (event->argv)
        redact_argv(redactor, variables ?: event->argv);

    g_autoptr(Json) checkout =
        event->kind == KERNEL_COMMAND ? command_answers_find_checkout(run, event) : NULL;

    g_autoptr(Json) push = event->kind == KERNEL_COMMAND ? looks_at_push(run, event) : NULL;
    g_autofree char *pushed_in = push ? redact_path(redactor, field_text(push, "place")) : NULL;

    KernelEvent clean = *event;
    clean.pushed = field_text(push, "secret");
    clean.pushed_in = pushed_in ?: field_text(push, "place");
    if (event->kind == KERNEL_HOLD || event->kind == KERNEL_CGROUP)
        hold_answers_prepare(run, &clean);
    clean.checkout = field_text(checkout, "top");
    clean.changed = checkout ? field_int(checkout, "oldest") : event->changed;
    clean.branch = field_text(checkout, "branch");
    clean.argv = variables ?: event->argv;
    clean.path = path ?: full ?: event->path;
    clean.other = other ?: event->other;
    clean.cwd = cwd ?: event->cwd;
    clean.host = host ?: event->host;
    clean.time += run_clock_offset(run);
    clean.started += event->started ? run_clock_offset(run) : 0;
    clean.key_written += event->key_written ? run_clock_offset(run) : 0;
    guint refusals = refusals_count(host_refusals(run_host(run)));
    recorder_take_kernel(run_recorder(run), &clean);
    store_refusals(run, refusals);

    if (event->kind == KERNEL_HOLD || event->kind == KERNEL_COMMAND)
        command_answers_pass_on(run, event);
    if (event->kind == KERNEL_HOLD)
        hold_answers_pass_on(run, event);
    if (sensor_reader_guard_mode(run_worker(run)->sensor, run_tree(run)) == GUARD_STRICT &&
        !event->plain)
        hold_answers_update_guard(run, NULL);
    if (event->kind == KERNEL_PROTECTED)
        notices_print_if_unhooked(run);
    pin_taint(run, event);
}

const RunPart kernel_intake_part = {sizeof(TaintCounts)};
