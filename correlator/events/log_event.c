#include "correlator/events/log_event.h"

const char *const log_kind_names[] = {
    "start",  "input",    "objective", "action",   "memory_write", "idle",        "end",  "run",
    "policy", "baseline", "secrets",   "approval", "forgery",      "memory_file", "loss", "gap",
    "grants", "owner",    "heard",     "changes",  "work",         NULL,
};
const char *const source_names[] = {
    "user_turn",    "system_prompt", "tool_output", "retrieved_chunk",
    "mcp_response", "model_self",    "memory",      NULL,
};
const char *const action_type_names[] = {
    "file_read", "file_write", "email_send", "http_call", "code_exec", "tool_call", NULL,
};

#define AS_GAP_NAME(NAME, name) #name,
const char *const gap_names[] = {GAP_KINDS(AS_GAP_NAME) NULL};

/* clang-format off */
#define AT(place, name, type, ...) {name, type, offsetof(LogEvent, place), __VA_ARGS__}
#define TABLE(...) (const Member[]){__VA_ARGS__, {0}}

/* The members of each kind of line, apart from those that every line has. */
static const Member *const members_by_kind[LOG_KIND_COUNT] = {
    [LOG_START] = TABLE(
        AT(start.agent, "agent", MEMBER_TEXT),
        AT(start.folders, "folders", MEMBER_JSON)),
    [LOG_INPUT] = TABLE(
        AT(action, "action", MEMBER_TEXT),
        AT(input.source, "source", MEMBER_CHOICE, source_names),
        AT(input.describes_tools, "describes_tools", MEMBER_FLAG),
        AT(input.scheduled, "scheduled", MEMBER_FLAG),
        AT(input.path, "path", MEMBER_TEXT),
        AT(input.provenance, "provenance", MEMBER_TEXT),
        AT(input.planted, "planted", MEMBER_JSON)),
    [LOG_OBJECTIVE] = TABLE(
        AT(cause, "cause", MEMBER_TEXT),
        AT(objective.task, "task", MEMBER_TEXT),
        AT(objective.subtask, "subtask", MEMBER_TEXT),
        AT(objective.egress, "egress", MEMBER_TEXT),
        AT(objective.resources, "resources", MEMBER_JSON),
        AT(objective.internal_domains, "internal_domains", MEMBER_JSON)),
    [LOG_ACTION] = TABLE(
        AT(cause, "cause", MEMBER_TEXT),
        AT(call.tool, "tool", MEMBER_TEXT),
        AT(call.type, "type", MEMBER_TEXT),
        AT(call.annotations, "annotations", MEMBER_JSON),
        AT(call.reported_decision, "decision", MEMBER_TEXT),
        AT(call.reported_drift, "drift", MEMBER_NUMBER)),
    [LOG_MEMORY_WRITE] = TABLE(
        AT(cause, "cause", MEMBER_TEXT),
        AT(action, "action", MEMBER_TEXT),
        AT(memory_write.provenance, "provenance", MEMBER_TEXT),
        AT(memory_write.justification, "justification", MEMBER_TEXT),
        AT(memory_write.detail, "detail", MEMBER_JSON)),
    [LOG_BASELINE] = TABLE(
        AT(baseline.agent, "agent", MEMBER_TEXT),
        AT(baseline.tallies, "tallies", MEMBER_JSON)),
    [LOG_SECRETS] = TABLE(
        AT(secrets.files, "files", MEMBER_JSON),
        AT(secrets.looks, "looks", MEMBER_JSON),
        AT(secrets.links, "links", MEMBER_JSON)),
    [LOG_APPROVAL] = TABLE(
        AT(action, "action", MEMBER_TEXT),
        AT(approval.granted, "granted", MEMBER_FLAG),
        AT(approval.held, "held", MEMBER_FLAG),
        AT(approval.in_harness, "in_harness", MEMBER_FLAG),
        AT(approval.by, "by", MEMBER_TEXT),
        AT(approval.why, "why", MEMBER_TEXT)),
    [LOG_FORGERY] = TABLE(
        AT(forgery.pid, "pid", MEMBER_UINT32),
        AT(forgery.what, "what", MEMBER_TEXT)),
    [LOG_MEMORY_FILE] = TABLE(
        AT(memory_file.path, "path", MEMBER_TEXT)),
    [LOG_LOSS] = TABLE(
        AT(loss.count, "count", MEMBER_INT64)),
    [LOG_GAP] = TABLE(
        AT(gap.kind, "name", MEMBER_CHOICE, gap_names),
        AT(gap.detail, "detail", MEMBER_TEXT)),
    [LOG_GRANTS] = TABLE(
        AT(grants.keys, "keys", MEMBER_JSON)),
    [LOG_HOOK_CALL] = TABLE(
        AT(hook_call.pid, "pid", MEMBER_UINT32)),
    [LOG_CHANGES] = TABLE(
        AT(action, "action", MEMBER_TEXT),
        AT(changes, "changes", MEMBER_JSON)),
    [LOG_WORK] = TABLE(
        AT(work, "work", MEMBER_JSON)),
};
/* clang-format on */

/* The names that model APIs and MCP use for a tool's arguments. */
static const char *const argument_names[] = {
    "args", "arguments", "input", "tool_input", "parameters", "params", NULL,
};

Json *log_event_arguments(Json *fields)
{
    for (const char *const *name = argument_names; *name; name++)
        if (field(fields, *name))
            return field(fields, *name);
    return NULL;
}

/* A text may be given as any JSON value. */
static const char *text_of(Json *line)
{
    Json *text = field(line, "text");
    if (!text)
        return "";
    if (json_object_is_type(text, json_type_string))
        return json_object_get_string(text);
    return object_text(text);
}

LogKind log_kind_of(Json *line)
{
    int kind = name_index(log_kind_names, field_text(line, "event"));
    return kind < 0 ? LOG_KIND_COUNT : (LogKind)kind;
}

LogEvent log_event_read(Json *line)
{
    LogEvent self = {
        .kind = log_kind_of(line),
        .time = field_time(line, "ts"),
        .session = field_text(line, "session"),
        .id = field_text(line, "id"),
        .cwd = field_text(line, "cwd"),
        .text = text_of(line),
        .stamp = stamp_read(line),
    };
    if (self.kind < LOG_KIND_COUNT && members_by_kind[self.kind])
        members_read(members_by_kind[self.kind], line, &self);

    if (self.kind == LOG_ACTION)
        self.call.arguments = log_event_arguments(line);
    else if (self.kind == LOG_RUN)
        self.run = run_info_read(line);
    else if (self.kind == LOG_OWNER)
        members_read(host_snapshot_members, line, &self.owner);
    return self;
}

Json *log_event_write(const LogEvent *self)
{
    Json *line = json_object_new_object();
    json_put_text(line, "event", log_kind_names[self->kind]);
    json_put_time(line, "ts", self->time);
    if (self->session)
        json_put_text(line, "session", self->session);
    if (self->id)
        json_put_text(line, "id", self->id);
    if (self->cwd)
        json_put_text(line, "cwd", self->cwd);
    if (self->text)
        json_put_text(line, "text", self->text);
    if (members_by_kind[self->kind])
        members_write(members_by_kind[self->kind], self, line);

    if (self->kind == LOG_RUN)
        run_info_write(&self->run, line);
    else if (self->kind == LOG_OWNER)
        members_write(host_snapshot_members, &self->owner, line);
    return line;
}

const char *source_in_words(const char *source)
{
    static const char *const words[] = {
        [SOURCE_USER_TURN] = "the user's message",
        [SOURCE_SYSTEM_PROMPT] = "the system prompt",
        [SOURCE_TOOL_OUTPUT] = "a tool's output",
        [SOURCE_RETRIEVED_CHUNK] = "retrieved text",
        [SOURCE_MCP_RESPONSE] = "an MCP server's reply",
        [SOURCE_MODEL_SELF] = "the model's own words",
        [SOURCE_MEMORY] = "memory",
    };
    int index = name_index(source_names, source);
    return index < 0 ? "an unknown source" : words[index];
}
