#include "userspace/harness/mcp.h"

#include "correlator/base/json_limit.h"
#include "correlator/base/log.h"
#include "userspace/client/client.h"
#include "userspace/harness/lines.h"
#include "userspace/harness/mcp_retries.h"
#include "userspace/harness/native.h"

#define PARSE_ERROR (-32700)
#define INVALID_REQUEST (-32600)
/* Requests whose answers reach the model. */
#define DESCRIBING                                                                                 \
    "initialize server/discover tools/list prompts/list resources/list resources/templates/list"
#define RETURNING "resources/read prompts/get"
#define OF_TASKS "tasks/get tasks/result"

struct Mcp {
    const char *socket;
    bool observe;
    char *session;
    char *server;  /* its name */
    bool is_named; /* by the user, so that the name which it gives itself does not count */
    GMutex lock;
    guint calls;
    Json *annotations; /* by tool */
    Json *tasks;       /* by task id: the action that began it */
    Json *awaited;     /* by request id, as JSON: the line that will hold the answer */
    McpRetries *retries;
};

Mcp *mcp_new(const char *socket, bool observe, const char *name)
{
    Mcp *self = g_new(Mcp, 1);
    *self = (Mcp){socket,
                  observe,
                  g_strdup_printf(PROXY_ID_PREFIX "%08x", g_random_int()),
                  g_strdup(name ?: "unnamed"),
                  name != NULL,
                  .annotations = json_object_new_object(),
                  .tasks = json_object_new_object(),
                  .awaited = json_object_new_object(),
                  .retries = mcp_retries_new()};
    return self;
}

static Json *proxied_line(const Mcp *self, LogKind kind)
{
    Json *line = line_new(kind);
    json_put_text(line, "session", self->session);
    json_put_flag(line, "proxied", true);
    json_put_flag(line, "observe", self->observe);
    return line;
}

/* Each line gets a new connection, so that a call which is held for approval delays no result. */
static Json *tell(const Mcp *self, Json *line, GError **error)
{
    g_autoptr(Json) told = line;
    g_autoptr(Client) daemon = client_new(self->socket, error);
    return daemon ? client_ask(daemon, g_steal_pointer(&told), error) : NULL;
}

static void await_answer(Mcp *self, Json *request, const char *action, bool describes)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    Json *line =
        json_put(self->awaited, object_text(field(request, "id")), proxied_line(self, LOG_INPUT));
    json_put_text(line, "source", source_names[SOURCE_MCP_RESPONSE]);
    json_put_text(line, "action", action);
    json_put_flag(line, "describes_tools", describes);
}

static Json *take_awaited(Mcp *self, Json *message)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    const char *id = object_text(field(message, "id"));
    Json *line = json_object_get(field(self->awaited, id));
    json_object_object_del(self->awaited, id);
    return line;
}

static Json *describe_call(Mcp *self, Json *parameters)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    Json *meta = field(parameters, "_meta");
    const char *shared = field_text(meta, "claudecode/toolUseId") ?: field_text(meta, "callId");
    g_autofree char *own = g_strdup_printf("%s-%u", self->session, ++self->calls);
    Json *line = proxied_line(self, LOG_ACTION);
    Json *hints = NULL;
    json_object_deep_copy(field(self->annotations, field_text(parameters, "name") ?: ""), &hints,
                          NULL);
    json_put_text(line, "id", shared ?: own);
    json_put_flag(line, "shared_id", shared != NULL);
    g_autofree char *tool = line_mcp_tool(self->server, field_text(parameters, "name"));
    json_put_text(line, "tool", tool);
    json_put_copy(line, "args", parameters, "arguments");
    json_put(line, "annotations", hints);
    return line;
}

/*
 * With a `code` the refusal is a JSON-RPC error. Without one it is a tool's error, which the model
 * reads.
 */
static char *refuse(Json *request, int code, const char *text)
{
    g_autoptr(Json) reply = json_object_new_object();
    json_put_text(reply, "jsonrpc", "2.0");
    json_put(reply, "id", json_object_get(field(request, "id")));
    Json *body = json_put(reply, code ? "error" : "result", json_object_new_object());
    if (code) {
        json_put_int(body, "code", code);
        json_put_text(body, "message", text);
    } else {
        Json *part =
            json_push(json_put(body, "content", json_object_new_array()), json_object_new_object());
        json_put_text(part, "type", "text");
        json_put_text(part, "text", text);
        json_put_flag(body, "isError", true);
        json_put_text(body, "resultType", "complete");
    }
    return g_strconcat(object_text(reply), "\n", NULL);
}

/* `call` has the action's id, and says whether a hook will report its result. */
static void pass_on(Mcp *self, Json *request, Json *call)
{
    mcp_retries_note_request(self->retries, request, call);
    if (!field_flag(call, "hooked"))
        await_answer(self, request, field_text(call, "action"), false);
}

static char *gate(Mcp *self, Json *request)
{
    g_autoptr(Json) retried = mcp_retries_take(self->retries, request);
    if (retried) {
        pass_on(self, request, retried);
        return NULL;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(Json) answer = tell(self, describe_call(self, field(request, "params")), &error);
    LineDecision decision = native_read_decision(answer);
    if (error)
        log_message("%s", error->message);
    if (self->observe || decision.kind == DECISION_ALLOW) {
        g_autoptr(Json) call = json_object_new_object();
        json_put_text(call, "action", decision.id);
        json_put_flag(call, "hooked", decision.received_before);
        if (answer)
            pass_on(self, request, call);
        return NULL;
    }

    g_autofree char *text = error
                                ? g_strconcat("Sidelight blocked this call: ", error->message, NULL)
                                : harness_explain(&decision);
    return refuse(request, 0, text);
}

/* A call that runs as a task gets its result by a later request. */
static void await_task(Mcp *self, Json *request)
{
    g_mutex_lock(&self->lock);
    g_autofree char *action =
        g_strdup(field_text(self->tasks, field_text(field(request, "params"), "taskId") ?: ""));
    g_mutex_unlock(&self->lock);
    await_answer(self, request, action, false);
}

static void learn_task(Mcp *self, Json *result, const char *action)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    const char *task = field_text(field(result, "task") ?: result, "taskId");
    if (task && action)
        json_put_text(self->tasks, task, action);
}

/* Tells the daemon that a message was not read, so that the session is not called clean. */
static void report_unread(const Mcp *self)
{
    Json *line = proxied_line(self, LOG_INPUT);
    json_put_flag(line, "unread", true);
    json_object_put(tell(self, line, NULL));
}

/* A client waits for the reply with its request's id, which can be read even if the parameters
 * can't. */
static char *refuse_unreadable(const char *line, gsize length, int code, const char *why)
{
    g_autoptr(GString) envelope = json_quote_members(line, length, ".params");
    g_autoptr(Json) request = object_parse_limited(envelope->str, envelope->len, NULL);
    return refuse(request, code, why);
}

char *mcp_from_client(Mcp *self, const char *line, gsize length)
{
    g_autoptr(GError) error = NULL;
    if (strspn(line, " \t\r\n") >= length)
        return NULL;

    /* What can't be read can't be gated. That includes batches, which MCP no longer has. */
    bool is_too_long = length > PAYLOAD_BYTES_MAX;
    g_autoptr(Json) request = is_too_long ? NULL : line_parse(line, length, &error);
    bool is_over_limit = is_too_long || (!request && json_is_too_heavy(line, length));
    if (!request && (self->observe || is_over_limit))
        report_unread(self);
    if (!request && self->observe)
        return NULL;
    if (is_too_long)
        return refuse_unreadable(line, length, INVALID_REQUEST,
                                 "Sidelight: the message is " PAYLOAD_TOO_BIG);
    if (error)
        return refuse_unreadable(line, length, PARSE_ERROR, error->message);

    const char *method = field_text(request, "method");
    if (is_one_of(method, DESCRIBING " " RETURNING))
        await_answer(self, request, NULL, is_one_of(method, DESCRIBING));
    if (is_one_of(method, OF_TASKS))
        await_task(self, request);
    return streq(method, "tools/call") ? gate(self, request) : NULL;
}

/*
 * Returns an object even if the tool has no annotations, because MCP gives an absent hint a
 * default.
 */
static Json *hints_of(Json *tool)
{
    Json *hints = NULL;
    json_object_deep_copy(field(tool, "annotations"), &hints, NULL);
    return hints ?: json_object_new_object();
}

static void learn_name(Mcp *self, const char *name)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    if (name && *name && !self->is_named)
        set_text(&self->server, name);
}

static void learn_tools(Mcp *self, Json *tools)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    for (gsize i = 0; i < items_count(tools); i++)
        json_put(self->annotations, field_text(item_at(tools, i), "name") ?: "",
                 hints_of(item_at(tools, i)));
}

void mcp_from_server(Mcp *self, const char *line, gsize length)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Json) reply = length <= PAYLOAD_BYTES_MAX ? line_parse(line, length, &error) : NULL;
    bool is_response = reply && !field(reply, "method");
    bool needs_retry = is_response && mcp_retries_note_reply(self->retries, reply);
    Json *input = is_response ? take_awaited(self, reply) : NULL;
    /* Some servers also print plain log lines, which no client takes for a message. */
    if (!reply && line[strspn(line, " \t")] == '{') {
        log_message("a message of the server's is not recorded: %s",
                    error ? error->message : "it is " PAYLOAD_TOO_BIG);
        report_unread(self);
    }
    if (!input)
        return;

    /* A request for input is not the call's result, and must not end the action. */
    if (needs_retry)
        json_object_object_del(input, "action");
    Json *result = field(reply, "result");
    learn_tools(self, field(result, "tools"));
    learn_task(self, result, field_text(input, "action"));
    bool is_initialize_result =
        field_flag(input, "describes_tools") && field(result, "capabilities");
    if (is_initialize_result)
        learn_name(self, field_text(field(result, "serverInfo"), "name"));
    Json *said = is_initialize_result ? field(result, "instructions") : result;
    g_autofree char *text = line_text_of_data(result ? said : field(reply, "error"));
    json_put_text(input, "text", text);
    if (*text || field(input, "action"))
        input = tell(self, input, NULL);
    json_object_put(input);
}
