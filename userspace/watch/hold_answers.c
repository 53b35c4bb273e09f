#include "userspace/watch/hold_answers.h"

#include "userspace/watch/notices.h"

typedef struct {
    guint64 exempt_harness_serial;
} GuardState;

static GuardState *state_of(const Run *run)
{
    return run_state(run, &hold_answers_part);
}

void hold_answers_note_failure(const Run *run, const char *why)
{
    g_autofree char *detail = g_strconcat("the kernel may not refuse a leak, because ", why, NULL);
    run_note_gap(run, GAP_UNGUARDED, detail);
}

void hold_answers_tell_monitor(const Run *run, const MonitorRequest *request)
{
    g_autoptr(GError) failure = NULL;
    if (!monitor_tell(run_worker(run)->monitor, request, &failure))
        hold_answers_note_failure(run, failure->message);
}

void hold_answers_begin_guard(Run *run, bool has_cgroup)
{
    MonitorRequest request = {REQUEST_GUARD_CGROUP, .tree = {run_tree(run)}};
    if (has_cgroup && !run_context(run)->observe)
        hold_answers_tell_monitor(run, &request);
    if (!session_was_reported(run_first_session(run)))
        sensor_reader_forget_commands(run_worker(run)->sensor, run_tree(run));
    sensor_reader_renew_guard(run_worker(run)->sensor, run_tree(run));
    hold_answers_update_guard(run, NULL);
}

/*
 * Has the monitor tell the kernel which programs may read secrets. A `run` with a sensor of its own
 * has done that already, with its command's PATH.
 */
static void begin_strictness(Run *run)
{
    const Context *context = run_context(run);
    MonitorRequest request = {REQUEST_LEARN_READERS, .workspace = {run_owner(run)}};
    REQUEST_SET_TEXT(request.workspace.path, context->cwd);
    if (run_worker(run)->system_daemon && context->with_lsm && context->uid != NO_OWNER)
        hold_answers_tell_monitor(run, &request);
    if (sensor_secrets_share_bits(context->policy))
        run_note_gap(run, GAP_LIMIT,
                     "the policy has so many kinds of secret that containment lets the reader of "
                     "one read another");
}

void hold_answers_update_guard(Run *run, const Session *session)
{
    SensorReader *sensor = run_worker(run)->sensor;
    if (session && session_parent(session))
        return;
    enum guard_mode mode = host_guard_mode(run_host(run), session);
    if (mode >= GUARD_STRICT && sensor_reader_guard_mode(sensor, run_tree(run)) < GUARD_STRICT)
        begin_strictness(run);
    sensor_reader_set_guard(sensor, run_tree(run), mode, run_context(run)->started);

    /* Only once a harness has reported is there a user whose orders a command can be judged by. */
    if (session_was_reported(run_first_session(run)))
        sensor_reader_hold_commands(sensor, run_tree(run), mode != GUARD_OFF);
}

void hold_answers_exempt_harness(Run *run, pid_t caller)
{
    const Process *harness = host_process(run_host(run), caller);
    if (harness && !harness->reports_for_session)
        harness = process_harness_above(harness);
    if (!harness || !harness->is_harness_process ||
        harness->serial == state_of(run)->exempt_harness_serial)
        return;
    state_of(run)->exempt_harness_serial = harness->serial;
    hold_answers_tell_monitor(
        run, &(MonitorRequest){REQUEST_EXEMPT, .member = {run_tree(run), (pid_t)harness->pid}});
}

static void give_answer(const Run *run, const KernelEvent *hold, guint32 bits)
{
    AnswerHoldRequest answer = {{run_tree(run), (pid_t)hold->pid}, bits, hold->hold};
    hold_answers_tell_monitor(run, &(MonitorRequest){REQUEST_ANSWER_HOLD, .answer_hold = answer});
}

bool hold_answers_settle_stray(Run *run, const KernelEvent *hold)
{
    if (!hold->hold.is_asked_again || host_process(run_host(run), hold->pid))
        return false;
    ProcessInfo process;
    if (monitor_process(run_worker(run)->monitor, (pid_t)hold->pid, &process, NULL) &&
        process.tree == (int)run_tree(run))
        return false;

    /* The first question may have had its answer, which then stands. */
    KernelEvent stray = *hold;
    stray.hold.ticket.place = hold->hold.kind == HOLD_DATAGRAM ? hold->hold.ticket.place : 0;
    give_answer(run, &stray, hold->hold.fails_open ? HOLD_PASSES : 0);
    return true;
}

void hold_answers_prepare(Run *run, KernelEvent *event)
{
    const SensorReader *sensor = run_worker(run)->sensor;
    event->too_late = event->hold.fails_open && event->hold.kind == HOLD_STREAM &&
                      sensor_reader_has_lapsed_since(sensor, event->time);

    bool is_adrift = event->kind == KERNEL_HOLD && event->outside;
    bool has_moved = event->kind == KERNEL_CGROUP && event->held && event->outside;
    if ((!is_adrift && !has_moved) || sensor_reader_guard_mode(sensor, run_tree(run)) == GUARD_OFF)
        return;

    g_autoptr(GError) failure = NULL;
    MonitorRequest request = {REQUEST_GUARD_MEMBER, .member = {run_tree(run), (pid_t)event->pid}};
    bool is_guarded = monitor_tell(run_worker(run)->monitor, &request, &failure);
    if (is_adrift && is_guarded)
        event->outside = false;
    else if (is_adrift)
        hold_answers_note_failure(run, failure->message);
}

void hold_answers_pass_on(Run *run, const KernelEvent *hold)
{
    const HoldAnswer *answer = host_hold_answer(run_host(run));
    for (guint i = 0; i < answer->tainted->len; i++) {
        TreeMember tainted = {run_tree(run), (pid_t)g_array_index(answer->tainted, guint32, i)};
        hold_answers_tell_monitor(run, &(MonitorRequest){REQUEST_TAINT, .member = tainted});
    }
    notices_print_if_unhooked(run);

    /*
     * The order matters. A held packet's sender is woken when its socket is shut, and must find the
     * answer there by then. A stopped process is continued by the answer, so its sockets are shut
     * first.
     */
    TreeMember process = {run_tree(run), (pid_t)hold->pid};
    if (hold->address)
        give_answer(run, hold, answer->bits);
    for (guint i = 0; i < answer->shut->len; i++) {
        ShutSocketRequest shut = {process, g_array_index(answer->shut, guint64, i),
                                  hold->hold.descriptor};
        hold_answers_tell_monitor(run, &(MonitorRequest){REQUEST_SHUT_SOCKET, .shut_socket = shut});
    }
    if (answer->ends_process) {
        MonitorRequest request = {REQUEST_END_COMMAND, .end_command = {process, true}};
        REQUEST_SET_TEXT(request.end_command.reason,
                         "ended, because it has a secret and its cgroup can't be guarded");
        hold_answers_tell_monitor(run, &request);
    } else if (!hold->address) {
        give_answer(run, hold, answer->bits);
    }
}

const RunPart hold_answers_part = {sizeof(GuardState)};
