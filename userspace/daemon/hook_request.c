#include "userspace/daemon/hook_request.h"

#include "userspace/daemon/approval_queue.h"
#include "userspace/daemon/calls.h"
#include "userspace/daemon/containment.h"
#include "userspace/daemon/enrolment.h"
#include "userspace/daemon/implicit_inputs.h"
#include "userspace/daemon/memory_files.h"
#include "userspace/daemon/requests.h"
#include "userspace/harness/harness.h"
#include "userspace/harness/lines.h"
#include "userspace/hook/protocol.h"
#include "userspace/model/model.h"
#include "userspace/probe/host_snapshot.h"

typedef struct {
    Daemon *daemon;
    Connection *connection;
    guint number; /* of the line on its connection */
    const Harness *harness;
    bool from_hook;
    bool asks_to_observe, observing;
    GPtrArray *lines;   /* those still to be heard */
    GPtrArray *own;     /* those of them that the daemon added, and that get no answer */
    Question *question; /* about the first of them */
    Json *held;         /* its decision, while that waits for a person */
    const Action *held_action;
    Micros began; /* 0 once it has waited for a person */
    Reply reply;
    GError *error;
} Hearing;

static Watch *watch_of(const Hearing *self)
{
    return daemon_watch_of(self->daemon, connection_peer(self->connection)->pid);
}

static void stamp(const Hearing *self, Watch *watch, Json *line)
{
    const Correlator *correlator = recorder_correlator(watch->recorder);
    pid_t pid = connection_peer(self->connection)->pid;
    Json *notes = field(line, STAMP) ?: json_put(line, STAMP, json_object_new_object());
    /* Order is by the kernel's clock, so a caller's own time is not used. */
    json_put_time(line, "ts", watch_now(watch));
    json_put_int(notes, "pid", pid);
    json_put_time(notes, "connected", connection_accepted(self->connection) + watch->offset);
    g_autofree char *known = memory_files_text_for(watch, line);
    if (known)
        json_put_text(notes, "known", known);
    if (self->asks_to_observe)
        json_put_flag(notes, "observe", true);
    if (correlator_session(correlator, field_text(line, "session")))
        return;
    g_autofree char *agent =
        g_strconcat(self->harness->name, ":", correlator_context(correlator)->user, NULL);
    g_auto(GStrv) environment = environment_of_process(pid);
    g_autofree char *credential = environment_credential(environment);
    const char *home = g_environ_getenv(environment, "HOME");
    json_put_text(notes, "agent", agent);
    json_put_flag(notes, "environment_has_credential", credential != NULL);
    /* A wrapper may have given the run's first harness another home. */
    const Session *first = correlator_sessions(correlator)->pdata[0];
    if (!first->spoken && home && *home == '/' &&
        !streq(home, correlator_context(correlator)->home)) {
        json_put_text(notes, "home", home);
        daemon_survey_secrets(self->daemon, watch, home, NULL);
    }
}

/* Returns false if the line can't be used at all. */
static bool prepare(Hearing *self, Watch *watch, Json *line)
{
    calls_pair(watch, line);
    bool input = streq(field_text(line, "event"), log_kind_names[LOG_INPUT]);
    g_autofree char *id =
        g_strdup_printf(input ? "in%u" : "e%u", input ? ++watch->inputs : ++watch->lines);
    if (!field(line, "id"))
        json_put_text(line, "id", id);
    json_put_int(line, "ts", 0);
    if (!line_admit(line, &self->error))
        return false;
    recorder_redact(watch->recorder, line);
    const Correlator *correlator = recorder_correlator(watch->recorder);
    self->question =
        question_about(correlator_context(correlator),
                       correlator_session(correlator, field_text(line, "session")), line);
    return true;
}

static gboolean proceed(void *data);

static void answer_first(Hearing *self, Json *decision)
{
    if (!self->error && (!decision || daemon_commit(self->daemon, &self->error)))
        self->harness->answer(self->lines->pdata[0], decision, &self->reply);
    g_ptr_array_remove_index(self->lines, 0);
}

static void on_verdict(void *data, const char *why)
{
    Hearing *self = data;
    g_autoptr(Json) decision = g_steal_pointer(&self->held);

    /* What an operator has refused is not for the user to allow. */
    if (self->held_action->approval == APPROVAL_REFUSED)
        json_object_object_del(decision, "request");
    if (why)
        json_put_text(decision, "withheld", why);
    else
        json_put_text(decision, "decision", ruling_names[RULING_ALLOW]);
    answer_first(self, decision);
    proceed(self);
}

/* Returns false if the desk has taken the hearing over. */
static bool decide(Hearing *self, Watch *watch, Json *line)
{
    Daemon *daemon = self->daemon;
    stamp(self, watch, line);
    Answer answer = recorder_take_line(watch->recorder, line);
    g_autoptr(Json) decision = answer.decision;
    const Action *action = answer.action;
    if (answer.refusal && !self->error)
        fail(&self->error, "refused: %s", answer.refusal);
    if (action)
        sensor_begin_epoch(daemon->sensor, watch->tree);
    if (action && decision)
        memory_files_expect(watch, action);
    memory_keep_proposals(daemon, watch, decision, self->error ? NULL : &self->error);
    if (answer.session && answer.session->context->contain)
        containment_update(daemon, watch, answer.session, connection_peer(self->connection)->pid);
    self->observing |= answer.session && session_observes(answer.session);

    bool pending = action && action->approval == APPROVAL_PENDING &&
                   action->decision.ruling == RULING_APPROVAL && action->enforced &&
                   !action->withheld;
    bool in_harness = self->harness->can_ask && action && action->decision.liftable;
    if (pending && in_harness && !decision)
        desk_note_consent(watch, action);
    if (pending && !in_harness && decision && daemon_commit(daemon, &self->error)) {
        self->held = g_steal_pointer(&decision);
        self->held_action = action;
        self->began = 0;
        desk_hold(daemon->desk, watch, action, on_verdict, self);
        return false;
    }
    if (g_ptr_array_remove(self->own, line))
        g_ptr_array_remove_index(self->lines, 0);
    else
        answer_first(self, decision);
    return true;
}

static void answer_failure(Hearing *self)
{
    g_autofree char *text =
        self->from_hook
            ? g_strdup_printf("%s payload: %s", self->harness ? self->harness->name : "hook",
                              self->error->message)
            : g_strdup_printf("line %u: %s", self->number, self->error->message);
    bool native = self->harness == &harness_native;
    g_string_truncate(self->reply.out, 0);
    if (native) {
        g_autoptr(Json) line = json_object_new_object();
        json_put_text(line, "decision",
                      ruling_names[self->observing ? RULING_ALLOW : RULING_BLOCK]);
        json_push(json_put(line, "reasons", json_object_new_array()), json_object_new_string(text));
        json_put_text(line, "error", text);
        g_string_append_printf(self->reply.out, "%s\n", object_text(line));
    }
    g_string_append_printf(self->reply.err, "sidelight: %s\n", text);
    self->reply.status = self->observing && !native ? 0 : STATUS_DENY;
}

static void count_latency(Daemon *daemon, Micros taken)
{
    int bucket = 0;
    for (Micros bound = 100; bucket < LATENCY_BUCKETS - 1 && taken > bound; bound *= 10)
        bucket++;
    daemon->latencies[bucket]++;
    daemon->latency_sum += taken;
}

static void conclude(Hearing *self)
{
    if (self->began)
        count_latency(self->daemon, g_get_monotonic_time() - self->began);
    GString *out = self->reply.out;
    if (self->error)
        answer_failure(self);
    if (self->from_hook) {
        g_autofree char *header = g_strdup_printf("%d %zu\n", self->reply.status, out->len);
        g_string_append(g_string_prepend(out, header), self->reply.err->str);
    }
    connection_answer(self->connection, out->str, out->len);
    g_string_free(out, TRUE);
    g_string_free(self->reply.err, TRUE);
    g_clear_pointer(&self->question, question_free);
    g_ptr_array_unref(self->lines);
    g_ptr_array_unref(self->own);
    g_clear_error(&self->error);
    g_free(self);
}

/* Goes on until all lines are heard, or until one has to wait for something. */
static gboolean proceed(void *data)
{
    Hearing *self = data;
    while (self->lines->len && (!self->error || self->question)) {
        Json *line = self->lines->pdata[0];
        g_autoptr(Question) asked = g_steal_pointer(&self->question);
        if (asked) {
            question_stamp(asked, line);
            daemon_drain(self->daemon);
        }
        Watch *watch = watch_of(self);
        if (!watch || (!asked && !prepare(self, watch, line)))
            break;
        if (self->question) {
            question_ask_later(self->question, proceed, self);
            return G_SOURCE_REMOVE;
        }
        if (!decide(self, watch, line))
            return G_SOURCE_REMOVE;
    }
    if (self->lines->len && !self->error)
        fail(&self->error, "refused: the caller has ended");
    conclude(self);
    return G_SOURCE_REMOVE;
}

static void hear_proxy(Hearing *self, Watch *watch, Json *line)
{
    self->asks_to_observe = field_flag(line, "observe");
    if (field_flag(line, "describes_tools")) {
        additions_keep_manual(watch, line);
        answer_first(self, NULL);
        return;
    }
    calls_adopt(watch, connection_peer(self->connection)->pid, line);
    const Action *twin = field(line, "tool") ? calls_twin(watch, line) : NULL;
    if (!twin)
        return;
    g_autoptr(Json) decision = action_describe(twin, twin->session->id);
    json_put_text(decision, "decision",
                  ruling_names[action_was_denied(twin) ? RULING_BLOCK : RULING_ALLOW]);
    json_put_flag(decision, "known", true);
    answer_first(self, decision);
}

static void read_payload(Hearing *self, Json *payload)
{
    Daemon *daemon = self->daemon;
    const struct ucred *peer = connection_peer(self->connection);
    Watch *watch = watch_of(self);
    if (!watch && payload && daemon->lasting && enrol_caller(daemon, peer, &self->error))
        watch = watch_of(self);
    if (!watch) {
        if (!self->error)
            fail(&self->error, "refused: the caller is not a process of this run");
        return;
    }
    self->observing |= correlator_context(recorder_correlator(watch->recorder))->observe;
    const char *event = self->harness == &harness_native ? field_text(payload, "event") : NULL;
    if (name_index(log_kind_names, event) > LOG_END)
        watch_note_forgery(watch, peer->pid, event);
    if (!payload || !self->harness->translate(payload, self->lines, &self->error))
        recorder_note_gap(watch->recorder, watch_now(watch), "payload",
                          "a message from the harness could not be read");
    else if (event && field_flag(payload, "proxied"))
        hear_proxy(self, watch, payload);
    memory_files_review(daemon, watch);
    additions_place_manuals(watch, self->lines, self->own);
    if (self->harness != &harness_native)
        additions_place_memory(daemon, watch, self->lines, self->own);
}

void hearing_take(Daemon *daemon, Connection *connection, const Message *message)
{
    Micros began = g_get_monotonic_time();
    const char *greeting = message->greeting ?: harness_native.name;
    g_autofree char *name = g_strndup(greeting, strcspn(greeting, " "));
    const Harness *harness = harness_named(name);
    bool blank =
        !message->greeting && message->bytes && strspn(message->bytes, " \t\r") >= message->length;
    GError *error = NULL;
    g_autoptr(Json) payload = harness && message->bytes && !blank
                                  ? line_parse(message->bytes, message->length, &error)
                                  : NULL;
    if (!harness || !message->bytes)
        fail(&error,
             harness ? "it is " PAYLOAD_TOO_BIG : "refused: the daemon knows no such harness");
    /* The caller's own fork may still be in the ring. */
    daemon_drain(daemon);
    if (!message->greeting && field(payload, "request") && !field(payload, "event")) {
        requests_take(daemon, connection, payload);
        return;
    }
    bool asks_to_observe = g_str_has_suffix(greeting, HOOK_OBSERVING);
    Hearing *self = g_new(Hearing, 1);
    *self = (Hearing){daemon,
                      connection,
                      message->number,
                      harness,
                      message->greeting != NULL,
                      asks_to_observe,
                      asks_to_observe || daemon->policy->agent.mode == MODE_OBSERVE,
                      g_ptr_array_new_with_free_func(object_free),
                      g_ptr_array_new(),
                      .reply = {0, g_string_new(NULL), g_string_new(NULL)},
                      .error = error,
                      .began = began};
    if (!blank && harness)
        read_payload(self, payload);
    proceed(self);
}
