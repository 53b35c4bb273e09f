#include "userspace/watch/hold_answers.h"

#include "correlator/base/log.h"

#define NOTIFICATIONS_MAX 3

void hold_answers_note_failure(const Run *run, const char *why)
{
    g_autofree char *detail = g_strconcat("the kernel may not refuse a leak, because ", why, NULL);
    run_note_gap(run, GAP_UNGUARDED, detail);
}

static void tell_monitor(const Run *run, const MonitorRequest *request)
{
    g_autoptr(GError) failure = NULL;
    if (!monitor_tell(run->worker->monitor, request, &failure))
        hold_answers_note_failure(run, failure->message);
}

void hold_answers_begin_guard(Run *run, const char *cgroup)
{
    MonitorRequest request = monitor_request_for(REQUEST_GUARD_CGROUP, cgroup, NULL);
    if (cgroup && !run_context(run)->observe)
        tell_monitor(run, &request);
    sensor_reader_renew_guard(run->worker->sensor, run->tree);
    hold_answers_update_guard(run, NULL);
}

/* A `run` that hosts its own daemon does this itself, with the command's PATH. */
static void begin_strictness(Run *run)
{
    const Context *context = run_context(run);
    MonitorRequest request =
        monitor_request_for(REQUEST_LEARN_READERS, context->cwd, context->home);
    request.tree = run->tree;
    request.pid = run_oldest_process(run);
    if (run->worker->system_daemon && context->with_lsm && context->uid != NO_OWNER)
        tell_monitor(run, &request);
    if (sensor_secrets_share_bits(context->policy))
        run_note_gap(run, GAP_LIMIT,
                     "the policy has so many kinds of secret that containment lets the reader of "
                     "one read another");
}

void hold_answers_update_guard(Run *run, const Session *session)
{
    SensorReader *sensor = run->worker->sensor;
    if (session && session_parent(session))
        return;
    enum guard_mode mode = host_guard_mode(run_host(run), session);
    if (mode >= GUARD_STRICT && sensor_reader_guard_mode(sensor, run->tree) < GUARD_STRICT)
        begin_strictness(run);
    sensor_reader_set_guard(sensor, run->tree, mode, run_context(run)->started);
}

void hold_answers_exempt_harness(Run *run, pid_t caller)
{
    const Process *harness = host_process(run_host(run), caller);
    if (harness && !harness->reports_for_session)
        harness = process_harness_above(harness);
    if (!harness || !harness->is_harness_process || harness->serial == run->exempted)
        return;
    run->exempted = harness->serial;
    tell_monitor(run, &(MonitorRequest){REQUEST_MARK, harness->pid, .number = HOLD_EXEMPTS});
}

/* With no harness there is no hook to tell it by. */
static void say_refusals(Run *run)
{
    const Session *first = correlator_sessions(recorder_correlator(run->recorder))->pdata[0];
    const Refusals *refusals = host_refusals(run_host(run));
    if (run->worker->system_daemon || session_has_spoken(first))
        return;
    for (; run->refusals_said < refusals_count(refusals); run->refusals_said++)
        if (refusals_at(refusals, run->refusals_said))
            log_message("refused: %s", refusals_at(refusals, run->refusals_said)->words);
}

void hold_answers_pass_on(Run *run, const KernelEvent *hold)
{
    const HoldAnswer *answer = host_hold_answer(run_host(run));
    for (guint i = 0; i < answer->tainted->len; i++)
        tell_monitor(run,
                     &(MonitorRequest){REQUEST_MARK, g_array_index(answer->tainted, guint32, i),
                                       .number = HOLD_TAINTS});
    say_refusals(run);

    /* A stopped process goes on only once its sockets are shut. A datagram's sender, once woken,
     * must find the answer there. */
    MonitorRequest rule = {REQUEST_RULE, hold->pid, .number = answer->bits, .file = {hold->socket},
                           .hold = hold->hold};
    if (hold->address)
        tell_monitor(run, &rule);
    for (guint i = 0; i < answer->shut->len; i++)
        tell_monitor(run, &(MonitorRequest){REQUEST_SHUT, hold->pid,
                                            .file = {g_array_index(answer->shut, guint64, i)}});
    if (!hold->address)
        tell_monitor(run, &rule);
}

static void word_news(const Refusal *refusal, GString *for_model, GString *for_user)
{
    g_string_append_printf(for_model, "Sidelight had the kernel refuse a connection: %s. ",
                           refusal->words);
    g_string_append_printf(for_user, "Sidelight refused a connection: %s. ", refusal->words);
    if (!refusal->id)
        return;
    g_string_append_printf(
        for_model, "Tell the user that a reply of just `allow %s` lets it through. ", refusal->id);
    g_string_append_printf(for_user, "To let it through, reply: allow %s ", refusal->id);
}

bool hold_answers_take_notifications(Run *run, const Session *session, char **for_model,
                                     char **for_user)
{
    const Refusals *refusals = host_refusals(run_host(run));
    void *key = GUINT_TO_POINTER(session_number(session));
    guint told = GPOINTER_TO_UINT(g_hash_table_lookup(run->refusals_told, key));
    if (told == refusals_count(refusals))
        return false;
    g_hash_table_insert(run->refusals_told, key, GUINT_TO_POINTER(refusals_count(refusals)));

    g_autoptr(GString) model = g_string_new(NULL);
    g_autoptr(GString) user = g_string_new(NULL);
    for (guint count = 0; told < refusals_count(refusals) && count < NOTIFICATIONS_MAX; told++) {
        const Refusal *refusal = refusals_at(refusals, told);
        if (!refusal || refusal->session != session || refusal->allowed_until)
            continue;
        word_news(refusal, model, user);
        count++;
    }
    if (model->len == 0)
        return false;

    *for_model = g_strconcat(model->str, "Nothing was sent; try no other way.", NULL);
    *for_user = g_strdup(g_strchomp(user->str));
    return true;
}
