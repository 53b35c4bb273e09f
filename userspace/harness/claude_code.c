/* Claude Code's hooks. */
#include "userspace/harness/harness.h"

#define HOOK_SECONDS 60
/* Their results only repeat what the call wrote. */
#define ECHOING_TOOLS "Write Edit MultiEdit NotebookEdit TodoWrite"

static const char *const hooked_events[] = {
    "SessionStart", "UserPromptSubmit",   "PreToolUse",
    "PostToolUse",  "PostToolUseFailure", "SessionEnd",
};

static void add_result(Json *payload, GPtrArray *lines)
{
    const char *tool = field_text(payload, "tool_name") ?: "";
    Json *result = is_one_of(tool, ECHOING_TOOLS) ? NULL : field(payload, "tool_response");
    g_autofree char *text = harness_flatten(field(payload, "error") ?: result);
    Source source = g_str_has_prefix(tool, "mcp__") ? SOURCE_MCP_RESPONSE : SOURCE_TOOL_OUTPUT;
    put_copy(harness_add_input(lines, payload, source, text), "action", payload, "tool_use_id");
}

static bool translate(Json *payload, GPtrArray *lines, GError **error)
{
    const char *event = field_text(payload, "hook_event_name");
    if (!event || !field_text(payload, "session_id"))
        return fail(error, "\"%s\" is missing", event ? "session_id" : "hook_event_name");
    if (same(event, "SessionStart")) {
        harness_add_line(lines, LOG_START, payload);
    } else if (same(event, "SessionEnd")) {
        harness_add_line(lines, LOG_END, payload);
    } else if (same(event, "UserPromptSubmit")) {
        g_autofree char *prompt = harness_flatten(field(payload, "prompt"));
        /* A background job's end arrives as a prompt, and so does what a subagent was told. */
        bool notice = g_str_has_prefix(prompt + strspn(prompt, " \n"), "<task-notification>");
        Source source = notice                       ? SOURCE_TOOL_OUTPUT
                        : field(payload, "agent_id") ? SOURCE_MODEL_SELF
                                                     : SOURCE_USER_TURN;
        harness_add_input(lines, payload, source, prompt);
    } else if (same(event, "PreToolUse")) {
        if (!field_text(payload, "tool_name"))
            return fail(error, "\"tool_name\" is missing");
        Json *line = harness_add_line(lines, LOG_ACTION, payload);
        put_copy(line, "id", payload, "tool_use_id");
        put_copy(line, "tool", payload, "tool_name");
        put_copy(line, "args", payload, "tool_input");
    } else if (is_one_of(event, "PostToolUse PostToolUseFailure")) {
        add_result(payload, lines);
    }
    return true;
}

/* No objection is silence: "allow" would skip the user's own permission prompt. */
static void answer(Json *line, Json *decision, Reply *reply)
{
    Ruling ruling = harness_ruling(decision);
    if (ruling == RULING_ALLOW)
        return;
    g_autofree char *reason = harness_explain(decision);
    g_autoptr(Json) output = json_object_new_object();
    Json *specific = put(output, "hookSpecificOutput", json_object_new_object());
    put_text(specific, "hookEventName", "PreToolUse");
    put_text(specific, "permissionDecision", ruling == RULING_APPROVAL ? "ask" : "deny");
    put_text(specific, "permissionDecisionReason", reason);
    g_string_append_printf(reply->out, "%s\n", object_text(output));
}

static char *settings(const char *command, bool blocking)
{
    g_autoptr(Json) file = json_object_new_object();
    Json *events = put(file, "hooks", json_object_new_object());
    for (gsize i = 0; i < G_N_ELEMENTS(hooked_events); i++) {
        Json *group =
            push(put(events, hooked_events[i], json_object_new_array()), json_object_new_object());
        Json *hook = push(put(group, "hooks", json_object_new_array()), json_object_new_object());
        put_text(hook, "type", "command");
        put_text(hook, "command", command);
        put_int(hook, "timeout", HOOK_SECONDS);
        if (blocking && same(hooked_events[i], "PreToolUse"))
            put_text(hook, "onFailure", "block");
    }
    return g_strconcat(json_object_to_json_string_ext(file, JSON_C_TO_STRING_PRETTY |
                                                                JSON_C_TO_STRING_NOSLASHESCAPE),
                       "\n", NULL);
}

const Harness harness_claude_code = {
    "claude-code", translate,          answer,
    settings,      "/etc/claude-code", "/etc/claude-code/managed-settings.d/sidelight.json",
};
