/*
 * Takes the lines that a harness sends: checks that the sender may report, and passes each to the
 * gate.
 */
#include "correlator/correlator_private.h"
#include "correlator/findings/kinds.h"
#include "correlator/gate/pipeline.h"
#include "correlator/memory/added_lines.h"
#include "correlator/process/peer_auth.h"

#define WATCHED_SESSIONS_MAX 4096
#define WATCHED_LINES_MAX 1000000

static void note_gap(Correlator *self, const Session *session, GapKind kind, const char *detail)
{
    findings_note_gap(self->findings, session, (Gap){kind, detail});
}

/*
 * In a watched run, the first harness to report takes over the session that has the events so far.
 */
static Session *begin_session(Correlator *self, const LogEvent *event, const Session *parent)
{
    Session *session = self->host ? self->sessions->pdata[0] : NULL;
    const CallerNotes *caller = &event->stamp.caller;
    if (session && !session_was_reported(session) && !parent) {
        set_text(&self->context.home, caller->home ?: self->context.home);
        self->context.environment_has_credential |= caller->environment_has_credential;
    } else {
        session = correlator_add_session(self, event->session, parent);
    }

    session_begin(session, event);
    g_hash_table_insert(self->sessions_by_id, (char *)session_id(session), session);
    correlator_announce(self, session);
    return session;
}

/* The process that may send the line, or NULL with the reason in the answer. */
static Process *authenticate(Correlator *self, const LogEvent *event, const Session *session,
                             Answer *answer)
{
    Process *principal = host_authenticate(self->host, event, session, &answer->refusal);
    if (!principal)
        return NULL;

    bool too_many_sessions = !session && self->sessions->len >= WATCHED_SESSIONS_MAX;
    if (too_many_sessions || self->lines >= WATCHED_LINES_MAX) {
        answer->refusal =
            "this run has reached its limit of sessions or of events; start a new run";
        note_gap(self, NULL, GAP_LIMIT, answer->refusal);
        return NULL;
    }
    return principal;
}

static const Session *find_parent(const Correlator *self, const LogEvent *event,
                                  const Process *principal)
{
    guint32 recalled = event->stamp.kernel.parent;
    if ((self->recalling || event->stamp.replayed) && recalled > 0 &&
        recalled <= self->sessions->len)
        return self->sessions->pdata[recalled - 1];
    return principal ? peer_parent_session(principal) : NULL;
}

/*
 * Whether a stored line's sender is unknown. A worker that is killed may have stored the line, but
 * not yet the fork of the hook that sent it.
 */
static bool lost_its_sender(const Correlator *self, const LogEvent *event)
{
    const Stamp *stamp = &event->stamp;
    return stamp->replayed && !stamp->kernel.refused &&
           !host_process(self->host, stamp->caller.pid);
}

/*
 * The session that a line belongs to, which is begun if need be. NULL if the sender may not report
 * for it.
 */
static Session *admit(Correlator *self, const LogEvent *event, Answer *answer)
{
    if (self->recalling && event->stamp.kernel.refused)
        return NULL;

    Session *session = g_hash_table_lookup(self->sessions_by_id, event->session);
    bool is_live =
        correlator_live_host(self) && !self->context.imported && !lost_its_sender(self, event);
    Process *principal = is_live ? authenticate(self, event, session, answer) : NULL;
    if (is_live && !principal) {
        answer->kernel.refused = true;
        return NULL;
    }

    if (!session) {
        const Session *parent = find_parent(self, event, principal);
        answer->kernel.parent = parent ? session_number(parent) + 1 : 0;
        session = begin_session(self, event, parent);
    } else if (event->kind == LOG_START && session_actions(session)->len == 0 &&
               !event->stamp.earlier) {
        session_begin(session, event);
    }
    if (principal)
        host_bind(self->host, principal, session);
    self->lines++;
    return session;
}

/* The kernel's signals count towards a call's score, so they are stored with its line. */
static void exchange_signals(const Correlator *self, Session *session, const LogEvent *event,
                             Answer *answer)
{
    const KernelNotes *recalled = &event->stamp.kernel;
    if (self->recalling) {
        session_set_alarmed(session, recalled->alarmed);
        activity_set_signals(session_activity(session), recalled->signals, recalled->strong_signal);
        return;
    }

    answer->kernel.alarmed = session_is_alarmed(session);
    const Activity *activity = session_activity(session);
    answer->kernel.strong_signal = activity->kernel_strong;
    if (activity->kernel_signals->len)
        answer->kernel.signals = json_new_texts(activity->kernel_signals);
}

static void take_action(Correlator *self, Session *session, const LogEvent *event, Answer *answer)
{
    /* In a log that has no results, a call ends when the next begins. */
    if (self->context.imported && !session_has_results(session))
        host_close_actions(self->host, session, event->time);
    exchange_signals(self, session, event, answer);

    Action *action = pipeline_begin(session, event);
    Assessment memory;
    pipeline_decide(action, event, memory_assess_call(action, event, &memory) ? &memory : NULL);

    /*
     * Lines for a memory file raise a finding only if the call is blocked. Otherwise a person may
     * yet approve them.
     */
    if (action->decision.kind != DECISION_BLOCK)
        g_clear_pointer(&action->memory, g_ptr_array_unref);
    if (event->stamp.earlier)
        return;

    approval_abuse_note(self->findings, action);
    memory_poisoning_note(self->findings, &(Join){session, action}, action->memory, NULL,
                          event->time);
    sleeper_activation_note(self->findings, action);
    injection_stopped_note(self->findings, action);
    if (self->host && session_forgot_flagged_actions(session))
        note_gap(self, session, GAP_LIMIT,
                 "so many calls were stopped that a way around the earliest goes unnoticed");
    if (correlator_live_host(self))
        host_open_action(self->host, action);

    answer->action = action;
    answer->proposals = action->memory ? g_ptr_array_ref(action->memory) : NULL;
    answer->decision = line_decision_of_action(action, session_id(session));
}

static void take_result(Correlator *self, Action *action, const LogEvent *event)
{
    action->closed = action->closed ?: event->time;
    action->answered = true;
    if (!correlator_live_host(self))
        return;

    if (action->exposure)
        host_note_result(self->host, action, event->text);
    if (action->lost_window)
        note_gap(self, action->session, GAP_LIMIT,
                 "so many calls were open at once that some were not joined to what they did");
}

static void take_input(Correlator *self, Session *session, const LogEvent *event, Answer *answer)
{
    if (correlator_take_reply(self, session, event, answer))
        return;

    /* Whether the call read a secret decides how its result may be passed on. */
    Action *action = session_action(session, event->action);
    if (action && self->recalling)
        action->exposure = event->stamp.kernel.exposure;
    answer->kernel.exposure = action ? action->exposure : EXPOSURE_NONE;
    answer->action = action;

    const Input *input = session_take_input(session, event, memory_trust_of(session, event));
    if (input->trusted && input->source == SOURCE_USER_TURN)
        correlator_take_second_thoughts(self, session, event->time);
    if (action)
        take_result(self, action, event);
    if (correlator_live_host(self) && input->source == SOURCE_USER_TURN)
        host_close_actions(self->host, session, event->time);
    if (input_index_overflowed(session_inputs(session)))
        note_gap(self, session, GAP_PROVENANCE,
                 "the session read so much that its oldest text is no longer traced");
}

static void take_memory_write(Correlator *self, Session *session, const LogEvent *event,
                              Answer *answer)
{
    answer->proposals = memory_proposals_new();
    answer->decision = memory_take_write(session, event, answer->proposals);

    Join join = {session, session_action(session, event->action)};
    if (!event->stamp.earlier)
        memory_poisoning_note(self->findings, &join, answer->proposals, NULL, event->time);
}

static Answer take_line(Correlator *self, const LogEvent *event)
{
    Answer answer = {0};
    Session *session = admit(self, event, &answer);
    if (!session)
        return answer;
    answer.session = session;
    session_set_hook_observes(session, event->stamp.caller.observe);
    session_set_ended(session, event->kind == LOG_END && !event->stamp.earlier);

    if (event->kind == LOG_INPUT)
        take_input(self, session, event, &answer);
    else if (event->kind == LOG_OBJECTIVE)
        answer.decision = session_take_objective(session, event);
    else if (event->kind == LOG_ACTION)
        take_action(self, session, event, &answer);
    else if (event->kind == LOG_MEMORY_WRITE)
        take_memory_write(self, session, event, &answer);
    else if (event->kind == LOG_START)
        session_take_folders(session, event->start.folders);
    else if (event->kind == LOG_IDLE)
        session_take_idle(session);
    else if (event->kind == LOG_END && correlator_live_host(self))
        host_close_actions(self->host, session, event->time);

    answer.decided = answer.decision.id != NULL;
    if (answer.decided && answer.decision.kind != DECISION_ALLOW)
        session_count_stop(session);
    return answer;
}

Answer correlator_take_session_line(Correlator *self, const LogEvent *event)
{
    if (!event->stamp.earlier)
        return take_line(self, event);

    /*
     * A line from an earlier run of a resumed session only restores the gate's state. It raises no
     * finding again.
     */
    bool was_recalling = self->recalling;
    self->recalling = true;
    g_auto(Answer) answer =
        correlator_session(self, event->session) ? take_line(self, event) : (Answer){0};
    self->recalling = was_recalling;
    return (Answer){answer.session};
}
