#include "userspace/daemon/hearing.h"

#include "userspace/harness/harness.h"
#include "userspace/harness/lines.h"
#include "userspace/hook/protocol.h"
#include "userspace/launch/account.h"

typedef struct {
    Daemon *daemon;
    Connection *connection;
    Watch *watch; /* or NULL */
    const Harness *harness;
    bool from_hook;
    bool observing;
    Reply reply;
} Hearing;

static char *home_of_process(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *block = NULL;
    gsize size = 0;
    g_file_get_contents(path, &block, &size, NULL);
    for (gsize at = 0; at < size; at += strlen(block + at) + 1)
        if (g_str_has_prefix(block + at, "HOME=/"))
            return g_utf8_make_valid(block + at + strlen("HOME="), -1);
    return NULL;
}

static void stamp(const Hearing *self, Json *line)
{
    const Correlator *correlator = recorder_correlator(self->watch->recorder);
    pid_t pid = connection_peer(self->connection)->pid;
    Json *notes = put(line, STAMP, json_object_new_object());
    put_int(notes, "pid", pid);
    put_time(notes, "connected", connection_accepted(self->connection) + self->watch->offset);
    if (correlator_session(correlator, field_text(line, "session")))
        return;
    g_autofree char *agent =
        g_strconcat(self->harness->name, ":", correlator_context(correlator)->user, NULL);
    g_autofree char *home = home_of_process(pid);
    put_text(notes, "agent", agent);
    put_text(notes, "home", home);
}

/* Order is by the kernel's clock, so a caller's own time is not used. */
static void complete(Watch *watch, Json *line)
{
    put_time(line, "ts", watch_now(watch));
    bool input = same(field_text(line, "event"), log_kind_names[LOG_INPUT]);
    g_autofree char *id =
        g_strdup_printf(input ? "in%u" : "e%u", input ? ++watch->inputs : ++watch->lines);
    if (!field(line, "id"))
        put_text(line, "id", id);
}

static bool hear_line(Hearing *self, Json *line, GError **error)
{
    Watch *watch = self->watch;
    g_autoptr(GError) fault = NULL;
    complete(watch, line);
    bool usable = line_admit(line, &fault);
    Answer answer = {0};
    if (usable) {
        stamp(self, line);
        answer = recorder_take_line(watch->recorder, line);
    }
    g_autoptr(Json) decision = answer.decision;
    if (fault)
        return fail(error, "%s%s", fault->message, usable ? "; taken as untrusted" : "");
    if (answer.refusal)
        return fail(error, "refused: %s", answer.refusal);
    if (answer.action)
        sensor_begin_epoch(self->daemon->sensor, watch->tree);
    self->observing |= session_observes(answer.session);
    if (decision && !daemon_commit(self->daemon, error))
        return false;
    self->harness->answer(line, decision, &self->reply);
    return true;
}

static bool hear(Hearing *self, const Message *message, GError **error)
{
    if (!self->harness)
        return fail(error, "this daemon knows no harness \"%s\"", message->greeting);
    if (!self->watch)
        return fail(error, "refused: the caller is not a process of this run");
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(object_free);
    g_autoptr(Json) payload =
        message->bytes ? line_parse(message->bytes, message->length, error) : NULL;
    if (!message->bytes)
        fail(error, "it is " PAYLOAD_TOO_BIG);
    if (!payload || !self->harness->translate(payload, lines, error)) {
        recorder_note_gap(self->watch->recorder, watch_now(self->watch), "payload",
                          "a message from the harness could not be read");
        return false;
    }
    EACH (Json, line, lines)
        if (!hear_line(self, line, error))
            return false;
    return true;
}

static void answer_failure(Hearing *self, const Message *message, const GError *error)
{
    g_autofree char *text =
        self->from_hook
            ? g_strdup_printf("%s payload: %s", self->harness ? self->harness->name : "hook",
                              error->message)
            : g_strdup_printf("line %u: %s", message->number, error->message);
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

static void send_reply(const Hearing *self)
{
    GString *out = self->reply.out;
    if (self->from_hook) {
        g_autofree char *header = g_strdup_printf("%d %zu\n", self->reply.status, out->len);
        g_string_append(g_string_prepend(out, header), self->reply.err->str);
    }
    connection_answer(self->connection, out->str, out->len);
}

void hearing_take(Daemon *daemon, Connection *connection, const Message *message)
{
    const char *greeting = message->greeting ?: harness_native.name;
    g_autofree char *name = g_strndup(greeting, strcspn(greeting, " "));
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) err = g_string_new(NULL);
    /* The caller's own fork may still be in the ring. */
    daemon_drain(daemon);
    Hearing hearing = {
        daemon,
        connection,
        daemon_watch_of(daemon, connection_peer(connection)->pid),
        harness_named(name),
        message->greeting != NULL,
        g_str_has_suffix(greeting, HOOK_OBSERVING),
        {0, out, err},
    };
    if (hearing.watch)
        hearing.observing |=
            correlator_context(recorder_correlator(hearing.watch->recorder))->observe;
    bool blank =
        !hearing.from_hook && message->bytes && strspn(message->bytes, " \t\r") >= message->length;
    g_autoptr(GError) error = NULL;
    if (!blank && !hear(&hearing, message, &error))
        answer_failure(&hearing, message, error);
    send_reply(&hearing);
}
