#include "userspace/watch/hold_answers.h"

#include "correlator/base/log.h"

#define NOTIFICATIONS_MAX 3

static void archive_count_entry(Archive *archive, void **key, void **count)
{
    archive_number_key(archive, key);
    archive_number_key(archive, count);
}

typedef struct {
    guint64 exempt_harness_serial;
    GHashTable
        *refusals_told; /* a session's number → the count of refusals when it was last told */
    guint refusals_logged;
} GuardState;

static GuardState *state_of(const Run *run)
{
    return run_state(run, &hold_answers_part);
}

static void init_state(void *state, const Run *run)
{
    GuardState *self = state;
    self->refusals_told = g_hash_table_new(NULL, NULL);
}

static void clear_state(void *state)
{
    GuardState *self = state;
    g_hash_table_unref(self->refusals_told);
}

static void archive_state(void *state, Archive *archive)
{
    GuardState *self = state;
    archive_table(archive, self->refusals_told, archive_count_entry);
}

void hold_answers_note_failure(const Run *run, const char *why)
{
    g_autofree char *detail = g_strconcat("the kernel may not refuse a leak, because ", why, NULL);
    run_note_gap(run, GAP_UNGUARDED, detail);
}

static void tell_monitor(const Run *run, const MonitorRequest *request)
{
    g_autoptr(GError) failure = NULL;
    if (!monitor_tell(run_worker(run)->monitor, request, &failure))
        hold_answers_note_failure(run, failure->message);
}

void hold_answers_begin_guard(Run *run, bool has_cgroup)
{
    MonitorRequest request = {REQUEST_GUARD_CGROUP, .tree = {run_tree(run)}};
    if (has_cgroup && !run_context(run)->observe)
        tell_monitor(run, &request);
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
        tell_monitor(run, &request);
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
    tell_monitor(run,
                 &(MonitorRequest){REQUEST_EXEMPT, .member = {run_tree(run), (pid_t)harness->pid}});
}

/* Without a harness there is no hook to report a refusal through, so `run` prints it. */
static void log_refusals(Run *run)
{
    const Session *first = run_first_session(run);
    const Refusals *refusals = host_refusals(run_host(run));
    if (run_worker(run)->system_daemon || session_was_reported(first))
        return;
    for (guint *next = &state_of(run)->refusals_logged; *next < refusals_count(refusals); ++*next)
        if (refusals_at(refusals, *next))
            log_message("refused: %s", refusals_at(refusals, *next)->words);
}

void hold_answers_pass_on(Run *run, const KernelEvent *hold)
{
    const HoldAnswer *answer = host_hold_answer(run_host(run));
    for (guint i = 0; i < answer->tainted->len; i++) {
        TreeMember tainted = {run_tree(run), (pid_t)g_array_index(answer->tainted, guint32, i)};
        tell_monitor(run, &(MonitorRequest){REQUEST_TAINT, .member = tainted});
    }
    log_refusals(run);

    /*
     * The order matters. A held packet's sender is woken when its socket is shut, and must find the
     * answer there by then. A stopped process is continued by the answer, so its sockets are shut
     * first.
     */
    TreeMember process = {run_tree(run), (pid_t)hold->pid};
    MonitorRequest request = {REQUEST_ANSWER_HOLD,
                              .answer_hold = {process, answer->bits, hold->socket, hold->hold}};
    if (hold->address)
        tell_monitor(run, &request);
    for (guint i = 0; i < answer->shut->len; i++) {
        ShutSocketRequest shut = {process, g_array_index(answer->shut, guint64, i)};
        tell_monitor(run, &(MonitorRequest){REQUEST_SHUT_SOCKET, .shut_socket = shut});
    }
    if (!hold->address)
        tell_monitor(run, &request);
}

static void describe_refusal(const Refusal *refusal, GString *for_model, GString *for_user)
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
    guint told = GPOINTER_TO_UINT(g_hash_table_lookup(state_of(run)->refusals_told, key));
    if (told == refusals_count(refusals))
        return false;
    g_hash_table_insert(state_of(run)->refusals_told, key,
                        GUINT_TO_POINTER(refusals_count(refusals)));

    g_autoptr(GString) model = g_string_new(NULL);
    g_autoptr(GString) user = g_string_new(NULL);
    for (guint count = 0; told < refusals_count(refusals) && count < NOTIFICATIONS_MAX; told++) {
        const Refusal *refusal = refusals_at(refusals, told);
        if (!refusal || refusal->session != session || refusal->allowed_until)
            continue;
        describe_refusal(refusal, model, user);
        count++;
    }
    if (model->len == 0)
        return false;

    *for_model = g_strconcat(model->str, "Nothing was sent; try no other way.", NULL);
    *for_user = g_strdup(g_strchomp(user->str));
    return true;
}

const RunPart hold_answers_part = {sizeof(GuardState), init_state, clear_state, archive_state};
