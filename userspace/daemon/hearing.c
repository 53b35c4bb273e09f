#include "userspace/daemon/hearing.h"

#include "userspace/harness/harness.h"
#include "userspace/harness/lines.h"
#include "userspace/hook/protocol.h"
#include "userspace/launch/survey.h"
#include "userspace/model/model.h"

typedef struct {
    Daemon *daemon;
    Connection *connection;
    guint number; /* of the line on its connection */
    const Harness *harness;
    bool from_hook;
    bool observing;
    GPtrArray *lines;   /* those still to be heard */
    Question *question; /* about the first of them */
    Reply reply;
    GError *error;
} Hearing;

static Watch *watch_of(const Hearing *self)
{
    return daemon_watch_of(self->daemon, connection_peer(self->connection)->pid);
}

static void stamp(const Hearing *self, const Watch *watch, Json *line)
{
    const Correlator *correlator = recorder_correlator(watch->recorder);
    pid_t pid = connection_peer(self->connection)->pid;
    Json *notes = field(line, STAMP) ?: put(line, STAMP, json_object_new_object());
    /* Order is by the kernel's clock, so a caller's own time is not used. */
    put_time(line, "ts", watch_now(watch));
    put_int(notes, "pid", pid);
    put_time(notes, "connected", connection_accepted(self->connection) + watch->offset);
    if (correlator_session(correlator, field_text(line, "session")))
        return;
    g_autofree char *agent =
        g_strconcat(self->harness->name, ":", correlator_context(correlator)->user, NULL);
    g_auto(GStrv) environment = environment_of_process(pid);
    g_autofree char *credential = environment_credential(environment);
    const char *home = g_environ_getenv(environment, "HOME");
    put_text(notes, "agent", agent);
    put_flag(notes, "environment_has_credential", credential != NULL);
    /* A wrapper may have given the run's first harness another home. */
    const Session *first = correlator_sessions(correlator)->pdata[0];
    if (!first->spoken && home && *home == '/' &&
        !same(home, correlator_context(correlator)->home)) {
        put_text(notes, "home", home);
        daemon_survey_secrets(self->daemon, watch, home, NULL);
    }
}

/* Returns false if the line can't be used at all. */
static bool prepare(Hearing *self, Watch *watch, Json *line)
{
    bool input = same(field_text(line, "event"), log_kind_names[LOG_INPUT]);
    g_autofree char *id =
        g_strdup_printf(input ? "in%u" : "e%u", input ? ++watch->inputs : ++watch->lines);
    if (!field(line, "id"))
        put_text(line, "id", id);
    put_int(line, "ts", 0);
    if (!line_admit(line, &self->error))
        return false;
    recorder_redact(watch->recorder, line);
    const Correlator *correlator = recorder_correlator(watch->recorder);
    self->question =
        question_about(correlator_context(correlator),
                       correlator_session(correlator, field_text(line, "session")), line);
    return true;
}

static void decide(Hearing *self, Watch *watch, Json *line)
{
    stamp(self, watch, line);
    Answer answer = recorder_take_line(watch->recorder, line);
    g_autoptr(Json) decision = answer.decision;
    if (self->error) /* its source was unknown */
        return;
    if (answer.refusal) {
        fail(&self->error, "refused: %s", answer.refusal);
        return;
    }
    if (answer.action)
        sensor_begin_epoch(self->daemon->sensor, watch->tree);
    self->observing |= session_observes(answer.session);
    if (!decision || daemon_commit(self->daemon, &self->error))
        self->harness->answer(line, decision, &self->reply);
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
        put_text(line, "decision", ruling_names[self->observing ? RULING_ALLOW : RULING_BLOCK]);
        push(put(line, "reasons", json_object_new_array()), json_object_new_string(text));
        put_text(line, "error", text);
        g_string_append_printf(self->reply.out, "%s\n", object_text(line));
    }
    g_string_append_printf(self->reply.err, "sidelight: %s\n", text);
    self->reply.status = self->observing && !native ? 0 : STATUS_DENY;
}

static void conclude(Hearing *self)
{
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
        decide(self, watch, line);
        g_ptr_array_remove_index(self->lines, 0);
    }
    if (self->lines->len && !self->error)
        fail(&self->error, "refused: the caller has ended");
    conclude(self);
    return G_SOURCE_REMOVE;
}

static void read_message(Hearing *self, const Message *message)
{
    const Watch *watch = watch_of(self);
    if (!self->harness || !watch) {
        fail(&self->error, "refused: %s",
             watch ? "the daemon knows no such harness"
                   : "the caller is not a process of this run");
        return;
    }
    self->observing |= correlator_context(recorder_correlator(watch->recorder))->observe;
    g_autoptr(Json) payload =
        message->bytes ? line_parse(message->bytes, message->length, &self->error) : NULL;
    if (!message->bytes)
        fail(&self->error, "it is " PAYLOAD_TOO_BIG);
    if (!payload || !self->harness->translate(payload, self->lines, &self->error))
        recorder_note_gap(watch->recorder, watch_now(watch), "payload",
                          "a message from the harness could not be read");
}

void hearing_take(Daemon *daemon, Connection *connection, const Message *message)
{
    const char *greeting = message->greeting ?: harness_native.name;
    g_autofree char *name = g_strndup(greeting, strcspn(greeting, " "));
    Hearing *self = g_new(Hearing, 1);
    *self = (Hearing){daemon,
                      connection,
                      message->number,
                      harness_named(name),
                      message->greeting != NULL,
                      g_str_has_suffix(greeting, HOOK_OBSERVING),
                      g_ptr_array_new_with_free_func(object_free),
                      .reply = {0, g_string_new(NULL), g_string_new(NULL)}};
    /* The caller's own fork may still be in the ring. */
    daemon_drain(daemon);
    bool blank =
        !self->from_hook && message->bytes && strspn(message->bytes, " \t\r") >= message->length;
    if (!blank)
        read_message(self, message);
    proceed(self);
}
