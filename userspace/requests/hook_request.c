/*
 * A payload stands for one or more lines of the session log. Each goes through these states, and
 * two of them wait without holding up the watch:
 *
 *     TRANSLATE ─► PREPARE ─► DECIDE ─► PREPARE (the next line) … ─► REPLY
 *                     │          ▲  │       ▲
 *                     ▼          │  ▼       │
 *                  ASK_MODEL ────┘ HOLD ────┘
 */
#include "userspace/requests/hook_request.h"

#include "userspace/harness/harnesses.h"
#include "userspace/harness/lines.h"
#include "userspace/harness/native.h"
#include "userspace/hook/event_name.h"
#include "userspace/hook/protocol.h"
#include "userspace/inputs/implicit_inputs.h"
#include "userspace/inputs/line_ids.h"
#include "userspace/inputs/memory_tracker.h"
#include "userspace/inputs/prompts.h"
#include "userspace/inputs/resumed_session.h"
#include "userspace/inputs/surroundings.h"
#include "userspace/model/model.h"
#include "userspace/requests/approval_queue.h"
#include "userspace/requests/call_matching.h"
#include "userspace/requests/caller_stamp.h"
#include "userspace/requests/hidden_values.h"
#include "userspace/requests/hook_request_private.h"
#include "userspace/watch/file_protection.h"
#include "userspace/watch/saving.h"
#include "userspace/watch/secret_survey.h"

static void advance(HookRequest *self);

static GError **error_of(const HookRequest *self)
{
    return self->incoming->error ? NULL : &self->incoming->error;
}

static bool is_users_turn(Json *line)
{
    LogEvent event = log_event_read(line);
    return event.kind == LOG_INPUT && event.input.source == SOURCE_USER_TURN;
}

static void answer_line(HookRequest *self, Run *run, const LineDecision *decision)
{
    Json *line = self->lines->pdata[0];

    /*
     * A new secret is stored at once: a successor that lacked it would miss its leak, and store it
     * in clear. So is what the user is warned of, who may ask for a report next.
     */
    bool must_store = recorder_has_learnt_secret(run_recorder(run)) || self->warning;
    if (must_store)
        recorder_flush(run_recorder(run), G_MAXINT64);
    /* A prompt may take back an order, so a successor must know every one that was answered. */
    if (decision || must_store || is_users_turn(line))
        run_commit(run, decision ? error_of(self) : NULL);

    const char *event = field_text(self->incoming->payload, "hook_event_name");
    LineResponse response = {line, event, decision, self->notice, self->warning, self->result};
    if (!g_ptr_array_remove(self->added, line) && !self->incoming->error)
        self->harness->answer(&response, &self->reply);
    g_clear_pointer(&self->notice, g_free);
    g_clear_pointer(&self->warning, g_free);
    g_clear_pointer(&self->result, json_object_put);
    g_ptr_array_remove_index(self->lines, 0);
}

/*
 * A line from the MCP proxy may describe tools, or be about a call that the hook has reported
 * already. Both are answered here.
 */
static void take_from_proxy(HookRequest *self, Run *run, Json *line)
{
    self->asks_to_observe = field_flag(line, "observe");
    if (field_flag(line, "unread")) {
        run_note_gap(run, GAP_PAYLOAD, "the MCP proxy met a message that it could not read");
        answer_line(self, run, NULL);
        return;
    }
    if (field_flag(line, "describes_tools")) {
        implicit_inputs_keep_tool_description(run, field_text(line, "text") ?: "");
        answer_line(self, run, NULL);
        return;
    }

    call_matching_move_to_harness(run, self->incoming->peer->pid, line);
    const Action *twin = field(line, "tool") ? call_matching_find_twin(run, line) : NULL;
    if (!twin)
        return;
    LineDecision decision = line_decision_of_action(twin, session_id(twin->session));
    decision.kind = action_was_denied(twin) ? DECISION_BLOCK : DECISION_ALLOW;
    decision.received_before = true;
    answer_line(self, run, &decision);
}

/* The result points into the run, so it is valid only until the current job ends. */
static HookCall describe_call(const HookRequest *self, const Run *run,
                              const Surroundings *surroundings)
{
    static char *no_words[] = {NULL};
    const Process *harness = surroundings_harness(run, self->incoming->peer->pid);
    Json *first = self->lines->len ? self->lines->pdata[0] : NULL;
    return (HookCall){
        self->incoming->payload, self->lines,  harness ? harness->image->argv : no_words,
        run_context(run)->home,  surroundings, field_text(first, "session"),
        field_text(first, "cwd")};
}

static State translate(HookRequest *self, Run *run)
{
    Incoming *incoming = self->incoming;
    Json *payload = incoming->payload;
    bool is_native = self->harness == &harness_native;
    self->observing |= run_context(run)->observe;
    Surroundings surroundings = surroundings_of(run);
    HookCall call = describe_call(self, run, &surroundings);
    if (!payload || !self->harness || !self->harness->translate(&call, error_of(self))) {
        run_note_gap(run, GAP_PAYLOAD, "a message from the harness could not be read");
        return STATE_REPLY;
    }

    LogKind kind = log_kind_of(payload);
    if (is_native && kind > LOG_END && kind < LOG_KIND_COUNT)
        run_note_forgery(run, incoming->peer->pid, log_kind_names[kind]);
    if (is_native && field_flag(payload, "proxied"))
        take_from_proxy(self, run, payload);

    memory_tracker_review(run);
    implicit_inputs_add_tool_descriptions(run, self->lines, self->added);
    if (!is_native) {
        implicit_inputs_trace_memory(run, self->lines);
        self->notice = implicit_inputs_add_memory(run, self->lines, self->added);
    }
    return STATE_PREPARE;
}

static void give_id(Run *run, Json *line)
{
    g_autofree char *id = line_ids_next(run, log_kind_of(line));
    if (!field(line, "id"))
        json_put_text(line, "id", id);
}

/* Such a call is a slip and no attempt at harm, so it is turned back before the gate sees it. */
static bool refuse_hidden_value(HookRequest *self, Run *run, Json *line)
{
    const char *objection = self->observing ? NULL : hidden_values_object(run, line);
    if (!objection)
        return false;
    LogEvent event = log_event_read(line);
    LineDecision decision = line_decision_new(&event, NULL, objection);
    answer_line(self, run, &decision);
    return true;
}

static State prepare(HookRequest *self, Run *run)
{
    if (self->lines->len == 0 || self->incoming->error)
        return STATE_REPLY;
    if (recorder_is_out_of_space(run_recorder(run))) {
        fail(error_of(self),
             "this user's open sessions take all of the store that they may; end one");
        return STATE_REPLY;
    }

    Json *line = self->lines->pdata[0];
    call_matching_pair(run, line);
    give_id(run, line);
    json_put_int(line, "ts", 0);
    if (!line_admit(line, error_of(self))) {
        if (self->harness != &harness_native)
            run_note_gap(run, GAP_PAYLOAD, "a message from the harness could not be read");
        return STATE_REPLY;
    }

    if (log_kind_of(line) == LOG_ACTION && refuse_hidden_value(self, run, line))
        return STATE_PREPARE;
    if (log_kind_of(line) == LOG_ACTION)
        hidden_values_stamp(run, line);
    recorder_redact(run_recorder(run), line);
    if (self->harness != &harness_native) {
        Json *piped =
            prompts_sort_out(run, surroundings_harness(run, self->incoming->peer->pid), line);
        if (piped)
            g_ptr_array_insert(self->lines, 1, piped);
    }

    self->question =
        question_about(run_context(run), run_session(run, field_text(line, "session")), line);
    return self->question ? STATE_ASK_MODEL : STATE_DECIDE;
}

static void resume(Watch *watch, void *data)
{
    advance(data);
}

static void ask_model(void *data)
{
    HookRequest *self = data;
    g_autoptr(Question) question = g_steal_pointer(&self->question);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) response =
        monitor_ask_bytes(self->incoming->worker->monitor, &(MonitorRequest){REQUEST_ASK_MODEL},
                          question_body(question), &failure);
    question_stamp(question, response, failure, self->lines->pdata[0]);

    self->state = STATE_DECIDE;
    watch_submit(self->incoming->watch, JOB_URGENT, resume, self);
}

static bool harness_will_ask(const HookRequest *self, Run *run, const Action *action)
{
    Surroundings surroundings = surroundings_of(run);
    HookCall call = describe_call(self, run, &surroundings);
    return action->decision.liftable && self->harness->can_ask && self->harness->can_ask(&call);
}

/*
 * Does what a line from a real harness calls for beside its answer: resuming a session, and
 * recording the user's answers.
 */
static void follow_up(const HookRequest *self, Run *run, const Answer *answer, bool began_session)
{
    Json *line = self->lines->pdata[0];
    LogEvent event = log_event_read(line);
    surroundings_note_line(run, line, answer);
    if (began_session && event.kind != LOG_ACTION) {
        Surroundings surroundings = surroundings_of(run);
        HookCall call = describe_call(self, run, &surroundings);
        resumed_session_load(run, answer->session, self->harness, &call);
    }

    if (answer->action && !answer->decided)
        approval_queue_note_consent(run, answer->action);
}

/*
 * When the user denies a call, the turn is interrupted and no hook reports the denial. It is noted
 * before their next turn is read, since a mere "yes" must not undo it.
 */
static void note_denials(Run *run, Json *line)
{
    LogEvent event = log_event_read(line);
    const Session *session = run_session(run, event.session);
    bool turn_is_over = event.kind == LOG_IDLE || event.kind == LOG_END || is_users_turn(line);
    if (session && turn_is_over)
        approval_queue_note_refusals(run, session);
}

static State decide(HookRequest *self, Run *run)
{
    Json *line = self->lines->pdata[0];
    bool begins_session = !run_session(run, field_text(line, "session"));
    bool is_first_line = !session_was_reported(run_first_session(run));
    bool moves_home =
        caller_stamp(self->incoming, self->harness->name, self->asks_to_observe, run, line);
    if (self->harness != &harness_native)
        note_denials(run, line);
    if (!begins_session && is_users_turn(line))
        secret_survey_refresh(run);
    saving_before_line(run, line);
    g_auto(Answer) answer = recorder_take_line(run_recorder(run), line);
    const Action *action = answer.action;
    self->recorded = true;
    if (answer.refusal) {
        fail(error_of(self), "refused: %s", answer.refusal);
        return STATE_REPLY;
    }

    if (is_first_line && session_was_reported(run_first_session(run)))
        caller_stamp_follow(run, self->incoming->peer->pid, line, moves_home);
    if (action)
        sensor_reader_begin_epoch(run_worker(run)->sensor, run_tree(run));
    if (action && answer.decided)
        memory_tracker_expect(run, action);
    g_autoptr(Json) entries =
        answer.proposals ? memory_tracker_keep_proposals(run, &answer, error_of(self)) : NULL;
    answer.decision.entry = field_text(item_at(entries, 0), "id");
    hook_request_update_guard(self, run, &answer, line);
    self->observing |= session_observes(answer.session);

    if (self->harness != &harness_native) {
        hook_request_hide_values(self, run, answer.session, line);
        follow_up(self, run, &answer, begins_session);
    }

    if (answer.decided && action && approval_queue_awaits(action) &&
        !harness_will_ask(self, run, action) && run_commit(run, error_of(self))) {
        self->held = action;
        return STATE_HOLD;
    }

    answer_line(self, run, answer.decided ? &answer.decision : NULL);
    return STATE_PREPARE;
}

static void on_release(void *data, Run *run, const char *why_not)
{
    HookRequest *self = data;
    LineDecision decision = line_decision_of_action(self->held, session_id(self->held->session));
    decision.withheld = why_not;
    if (!why_not)
        decision.kind = DECISION_ALLOW;

    /* What an operator has refused is not for the user to allow. */
    if (self->held->approval == APPROVAL_REFUSED)
        decision.request = NULL;
    file_protection_update(run, self->held->session);
    saving_after_line(run, self->held->session, self->lines->pdata[0]);
    answer_line(self, run, &decision);

    self->state = self->lines->len ? STATE_PREPARE : STATE_REPLY;
    watch_submit(self->incoming->watch, JOB_URGENT, resume, self);
}

static void hold(HookRequest *self, Run *run)
{
    self->has_waited = true;
    watch_note_requests(self->incoming->watch);
    approval_queue_hold(run, self->held, approvers_are_present(self->incoming->approvers),
                        on_release, self);
}

static void put_failure(HookRequest *self)
{
    const Incoming *incoming = self->incoming;
    g_autofree char *text =
        incoming->message.from_hook
            ? g_strdup_printf("%s payload: %s", self->harness ? self->harness->name : "hook",
                              incoming->error->message)
            : g_strdup_printf("line %u: %s", incoming->message.number, incoming->error->message);

    bool is_native = self->harness == &harness_native;
    g_string_truncate(self->reply.out, 0);
    if (is_native)
        native_put_failure(text, self->observing, &self->reply);
    g_string_append_printf(self->reply.err, "sidelight: %s\n", text);

    /*
     * Only a call or a prompt is denied. For any other event, such as Stop, a harness would take a
     * denial as an order to go on working.
     */
    if (self->observing && !is_native)
        self->reply.status = 0;
    else
        self->reply.status = self->only_reports ? STATUS_WARN : STATUS_DENY;
}

/* `run` may be NULL. */
static void reply(HookRequest *self, const Run *run)
{
    Incoming *incoming = self->incoming;

    /* Note that the hook reached the daemon. One that exits without having done so is a gap. */
    if (run && incoming->message.from_hook && !self->recorded)
        recorder_take_fact(run_recorder(run), &(LogEvent){LOG_HOOK_CALL, run_now(run),
                                                          .hook_call = {incoming->peer->pid}});
    if (!self->has_waited)
        worker_context_count_latency(incoming->worker, g_get_monotonic_time() - incoming->arrived);
    if (incoming->error)
        put_failure(self);

    GString *out = self->reply.out;
    if (incoming->message.from_hook) {
        g_autofree char *header = g_strdup_printf("%d %zu\n", self->reply.status, out->len);
        g_string_append(g_string_prepend(out, header), self->reply.err->str);
    }
    g_string_free(self->reply.err, TRUE);
    g_free(self->notice);
    g_free(self->warning);
    json_object_put(self->result);
    g_ptr_array_unref(self->lines);
    g_ptr_array_unref(self->added);
    g_free(self);
    incoming_answer(incoming, out);
}

static void explain_missing_run(const HookRequest *self)
{
    const Watch *watch = self->incoming->watch;
    if (watch && watch_failure(watch))
        fail(error_of(self), "%s", watch_failure(watch)->message);
    else if (self->state == STATE_TRANSLATE)
        fail(error_of(self), "refused: the caller is not a process of this run");
    else
        fail(error_of(self), "refused: the caller has ended");
}

/* Goes on until the request is answered, or until it has to wait for something. */
static void advance(HookRequest *self)
{
    Run *run = incoming_run(self->incoming);
    if (!run && self->state != STATE_REPLY) {
        explain_missing_run(self);
        self->state = STATE_REPLY;
    }

    for (;;) {
        switch (self->state) {
        case STATE_TRANSLATE:
            self->state = translate(self, run);
            break;
        case STATE_PREPARE:
            self->state = prepare(self, run);
            break;
        case STATE_DECIDE:
            self->state = decide(self, run);
            break;
        case STATE_ASK_MODEL:
            scheduler_submit(run_worker(run)->scheduler, JOB_THAT_WAITS, ask_model, self);
            return;
        case STATE_HOLD:
            hold(self, run);
            return;
        case STATE_REPLY:
            reply(self, run);
            return;
        }
    }
}

void hook_request_serve(Incoming *incoming)
{
    const Message *message = &incoming->message;
    g_autofree char *name = g_strndup(message->greeting, strcspn(message->greeting, " "));
    g_autoptr(Policy) policy = worker_context_policy(incoming->worker);

    HookRequest *self = g_new(HookRequest, 1);
    *self = (HookRequest){
        incoming,
        .harness = message->from_hook ? harness_named(name) : &harness_native,
        .asks_to_observe = g_str_has_suffix(message->greeting, HOOK_OBSERVING),
        .only_reports = name_only_reports(field_text(incoming->payload, "hook_event_name") ?: ""),
        .lines = g_ptr_array_new_with_free_func(object_free),
        .added = g_ptr_array_new(),
        .reply = {0, g_string_new(NULL), g_string_new(NULL)},
    };
    self->observing = self->asks_to_observe || policy->agent.mode == MODE_OBSERVE;

    bool is_empty_line = !incoming->payload && !incoming->error;
    if (is_empty_line)
        self->state = STATE_REPLY;
    if (!self->harness) {
        g_clear_error(&incoming->error);
        fail(&incoming->error, "refused: the daemon knows no harness \"%s\"", name);
    }
    advance(self);
}
