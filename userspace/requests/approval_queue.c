#include "userspace/requests/approval_queue.h"

#include "correlator/base/log.h"
#include "correlator/gate/approval.h"

#define BATCH_ID_DIGITS 8

typedef struct {
    const Action *action;
    Micros deadline; /* by the monotonic clock */
    ReleaseFunc *release;
    void *data;
} Held;

typedef struct {
    GPtrArray *held; /* Held */
} Queue;

static Queue *state_of(const Run *run)
{
    return run_state(run, &approval_queue_part);
}

static void init_state(void *state, const Run *run)
{
    Queue *self = state;
    self->held = g_ptr_array_new_with_free_func(g_free);
}

static void clear_state(void *state)
{
    Queue *self = state;
    g_ptr_array_unref(self->held);
}

static void record_answer(const Run *run, const Action *action, ApprovalAnswer answer)
{
    recorder_take_fact(run_recorder(run),
                       &(LogEvent){LOG_APPROVAL, run_now(run), session_id(action->session),
                                   .action = action->id, .approval = answer});
}

static char *explain_refusal(const Action *action, ApprovalAnswer answer)
{
    if (answer.by)
        return g_strdup_printf("%s denied it", answer.by);
    if (action->decision.liftable)
        return g_strdup(answer.why);
    return g_strdup_printf(
        "%s; once a person has run `sidelight approve %s`, the same call may be made again",
        answer.why, action->request);
}

static void release(Run *run, Held *listed, ApprovalAnswer answer)
{
    Held held = *listed;
    g_ptr_array_remove(state_of(run)->held, listed);
    answer.held = true;
    record_answer(run, held.action, answer);

    g_autofree char *why_not = answer.granted ? NULL : explain_refusal(held.action, answer);
    held.release(held.data, run, why_not);
}

static bool notify(const Run *run, const Action *action)
{
    if (!*run_context(run)->policy->approval.notify)
        return false;

    MonitorRequest request = {REQUEST_NOTIFY};
    REQUEST_SET_TEXT(request.notify.request_id, action->request);
    REQUEST_SET_TEXT(request.notify.session, session_id(action->session));
    g_autofree char *call = g_strdup_printf("%s: %s", action->call->tool, action->summary);
    g_autofree char *visible = text_visible(call);
    g_autofree char *text = text_brief(visible, sizeof request.notify.text / 2);
    REQUEST_SET_TEXT(request.notify.text, text);

    g_autoptr(GError) error = NULL;
    if (monitor_tell(run_worker(run)->monitor, &request, &error))
        return true;
    log_message("can't run the command that notifies: %s", error->message);
    return false;
}

void approval_queue_hold(Run *run, const Action *action, bool approver_is_present,
                         ReleaseFunc *on_release, void *data)
{
    Micros patience = (Micros)(run_context(run)->policy->approval.hold_seconds * SECOND);
    Held *held = g_new(Held, 1);
    *held = (Held){action, g_get_monotonic_time() + patience, on_release, data};
    g_ptr_array_add(state_of(run)->held, held);
    if (!notify(run, action) && !approver_is_present)
        release(run, held, (ApprovalAnswer){.why = "no approver is attached"});
}

static void release_due(Run *run, Micros now, const char *why)
{
    for (guint i = state_of(run)->held->len; i-- > 0;) {
        Held *held = state_of(run)->held->pdata[i];
        if (held->deadline <= now)
            release(run, held, (ApprovalAnswer){.why = why});
    }
}

static void deny_overdue(Run *run)
{
    release_due(run, g_get_monotonic_time(), "nobody answered in time");
}

static void deny_all(Run *run)
{
    release_due(run, G_MAXINT64, "the daemon or the session stopped");
}

static Held *held_call(const Run *run, const Action *action)
{
    EACH (Held, held, state_of(run)->held)
        if (held->action == action)
            return held;
    return NULL;
}

bool approval_queue_awaits(const Action *action)
{
    if (action->approval != APPROVAL_PENDING || action->decision.kind != DECISION_APPROVAL)
        return false;
    return action->enforced && !action->withheld;
}

static bool was_put_to_user(const Run *run, const Action *action)
{
    return approval_queue_awaits(action) && !held_call(run, action);
}

static void record_users_answer(const Run *run, const Action *action, bool granted)
{
    g_autofree char *by = g_strdup_printf("%s (in the harness)", run_context(run)->user);
    record_answer(run, action,
                  (ApprovalAnswer){granted, .held = true, .in_harness = true, .by = by});
}

void approval_queue_note_consent(const Run *run, const Action *action)
{
    if (was_put_to_user(run, action))
        record_users_answer(run, action, true);
}

void approval_queue_note_refusals(const Run *run, const Session *session)
{
    EACH (const Action, action, session_stopped_actions(session))
        if (was_put_to_user(run, action) && !action->earlier_run &&
            session_action(session, action->id) == action)
            record_users_answer(run, action, action->has_process);
}

/*
 * The calls that an operator may answer. A call that the harness asks its own user about is not
 * one.
 */
static GPtrArray *pending_of(const Run *run, const Session *session)
{
    GPtrArray *pending = g_ptr_array_new();
    EACH (Action, action, session_stopped_actions(session)) {
        bool is_open = action->approval == APPROVAL_PENDING &&
                       action->decision.kind == DECISION_APPROVAL &&
                       action->opened + REQUEST_LIFETIME > run_now(run);
        if (is_open && (action->withheld || held_call(run, action)))
            g_ptr_array_add(pending, action);
    }
    return pending;
}

/* A batch's id changes with its members, so that none is approved unseen. */
static char *batch_id(const GPtrArray *pending)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    EACH (const Action, action, pending)
        g_checksum_update(sum, (const guchar *)action->request, -1);
    return g_strdup_printf("b%.*s", BATCH_ID_DIGITS, g_checksum_get_string(sum));
}

static Json *describe_batch(const Run *run, const Session *session, const GPtrArray *pending)
{
    g_autofree char *id = batch_id(pending);
    Json *batch = json_object_new_object();
    json_put_text(batch, "batch", id);
    json_put_text(batch, "session", session_id(session));
    json_put_text(batch, "agent", session_agent(session));
    json_put(batch, "objective", objective_describe(session_objective(session)));

    Json *steps = json_put(batch, "requests", json_object_new_array());
    EACH (const Action, action, pending) {
        LineDecision decision = line_decision_of_action(action, session_id(session));
        Json *step = json_push(steps, line_decision_describe(&decision));
        json_put_text(step, "request", action->request);
        json_put_text(step, "command", action->call->command);
        json_put_flag(step, "held", held_call(run, action) != NULL);
    }
    return batch;
}

void approval_queue_list(const Run *run, Json *batches)
{
    EACH (const Session, session, run_sessions(run)) {
        g_autoptr(GPtrArray) pending = pending_of(run, session);
        if (pending->len)
            json_push(batches, describe_batch(run, session, pending));
    }
}

static guint answer_in_session(Run *run, const Session *session, const char *id,
                               ApprovalAnswer answer)
{
    g_autoptr(GPtrArray) pending = pending_of(run, session);
    g_autofree char *batch = batch_id(pending);
    guint count = 0;
    EACH (const Action, action, pending) {
        /*
         * An answer is recorded by the call's id. If the agent reused the id, it would go to the
         * wrong call.
         */
        bool has_own_id = session_action(session, action->id) == action;
        if (!has_own_id || !(streq(id, action->request) || streq(id, batch)))
            continue;

        Held *held = held_call(run, action);
        if (held)
            release(run, held, answer);
        else
            record_answer(run, action, answer);
        count++;
    }
    return count;
}

guint approval_queue_answer(Run *run, const char *id, bool granted, const char *by)
{
    guint count = 0;
    EACH (const Session, session, run_sessions(run))
        count += answer_in_session(run, session, id, (ApprovalAnswer){granted, .by = by});
    return count;
}

const RunPart approval_queue_part = {sizeof(Queue), init_state, clear_state, .tick = deny_overdue,
                                     .end = deny_all};
