/*
 * Cursor's hooks, from their documentation. The client needs its maker's servers, so it is
 * untested.
 */
#include "correlator/base/json_limit.h"
#include "correlator/base/paths.h"
#include "userspace/harness/harness.h"
#include "userspace/harness/lines.h"

#define BLOCKING_EVENTS "preToolUse"
#define MCP_PREFIX "MCP:"

static void add_action(const HookCall *call)
{
    Json *payload = call->payload;
    const char *name = field_text(payload, "tool_name");
    g_autoptr(GString) tool = g_string_new(name);
    if (g_str_has_prefix(name, MCP_PREFIX)) {
        g_string_replace(tool, MCP_PREFIX, "mcp:", 1);
        g_string_replace(tool, ":", "__", 0);
    }

    /* A server's arguments may come as JSON in a string. */
    Json *input = field(payload, "tool_input");
    const char *text =
        json_object_is_type(input, json_type_string) ? json_object_get_string(input) : NULL;
    g_autoptr(Json) parsed = text ? object_parse_limited(text, strlen(text), NULL) : NULL;
    hook_call_add_action(call, field_text(payload, "tool_use_id"), tool->str, parsed ?: input);
}

static void add_result(const HookCall *call)
{
    Json *payload = call->payload;
    const char *output = field_text(payload, "tool_output") ?: field_text(payload, "error_message") ?: "";
    g_autoptr(Json) parsed = object_parse_limited(output, strlen(output), NULL);
    g_autofree char *text = parsed ? line_text_of_data(parsed) : g_strdup(output);
    bool from_server = g_str_has_prefix(field_text(payload, "tool_name"), MCP_PREFIX);
    Json *line =
        hook_call_add_input(call, from_server ? SOURCE_MCP_RESPONSE : SOURCE_TOOL_OUTPUT, text);
    json_put_copy(line, "action", payload, "tool_use_id");
}

static void add_prompt(const HookCall *call)
{
    hook_call_add_input(call, SOURCE_USER_TURN, field_text(call->payload, "prompt") ?: "");
    Json *attachments = field(call->payload, "attachments");
    for (gsize i = 0; i < items_count(attachments); i++) {
        const char *path = field_text(item_at(attachments, i), "file_path");
        g_autoptr(FileList) files = path ? hook_call_read(call, path, NULL) : NULL;
        if (file_list_first(files))
            hook_call_add_file(call, SOURCE_RETRIEVED_CHUNK, file_list_first(files));
    }
}

static bool translate(HookCall *call, GError **error)
{
    Json *payload = call->payload;
    Json *roots = field(payload, "workspace_roots");
    if (field_text(payload, "conversation_id"))
        json_put_copy(payload, "session_id", payload, "conversation_id");
    const char *event = hook_call_event(call, "preToolUse postToolUse postToolUseFailure", error);
    if (!call->cwd || !*call->cwd)
        call->cwd = json_object_get_string(item_at(roots, 0));

    if (streq(event, "sessionStart"))
        json_put(hook_call_add(call, LOG_START), "folders", json_object_get(roots));
    else if (streq(event, "sessionEnd"))
        hook_call_add(call, LOG_END);
    else if (streq(event, "stop"))
        hook_call_add(call, LOG_IDLE);
    else if (streq(event, "beforeSubmitPrompt"))
        add_prompt(call);
    else if (streq(event, "preToolUse"))
        add_action(call);
    else if (is_one_of(event, "postToolUse postToolUseFailure"))
        add_result(call);
    return event != NULL;
}

/* An allowed call gets an explicit answer, because with failClosed no output would deny it. */
static void answer(const LineResponse *response, Reply *reply)
{
    const LineDecision *decision = response->decision;
    LogEvent event = log_event_read(response->line);
    g_autoptr(Json) output = json_object_new_object();
    if (event.kind == LOG_INPUT && event.input.source == SOURCE_USER_TURN) {
        json_put_flag(output, "continue", true);
    } else if (response->notice) {
        json_put_text(output, "additional_context", response->notice);
    } else if (event.kind != LOG_ACTION) {
        return;
    } else if (harness_decision(decision) == DECISION_ALLOW) {
        json_put_text(output, "permission", "allow");
    } else {
        g_autofree char *reason = harness_explain(decision);
        g_autofree char *message = harness_tell_user(decision);
        json_put_text(output, "permission", "deny");
        json_put_text(output, "agent_message", reason);
        json_put_text(output, "user_message", message);
    }
    reply_put_json(reply, output);
}

static const char *const events[] = {
    "sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure",
    "stop",         "sessionEnd",         NULL,
};

static Json *entry(const HookSyntax *syntax, const char *event, Hooking hooking)
{
    Json *hook = json_object_new_object();
    json_put_text(hook, "command", hooking.command);
    json_put_int(hook, "timeout", HOOK_SECONDS);
    if (hooking.blocking && is_one_of(event, BLOCKING_EVENTS))
        json_put_flag(hook, "failClosed", true);
    return hook;
}

static char *settings(const char *text, Hooking hooking, GError **error)
{
    const HookSyntax syntax = {events, .entry = entry, .adjust = settings_keep_version};
    return settings_in_json(text, &syntax, hooking, error);
}

const Harness harness_cursor = {
    .name = "cursor",
    .translate = translate,
    .answer = answer,
    .program = "cursor-agent",
    .settings = settings,
    .settings_folder = "/etc/cursor",
    .settings_path = "/etc/cursor/hooks.json",
    .hooks_off = "it is untested with the client; see that a first session's report has its calls",
};
