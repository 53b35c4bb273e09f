#include "userspace/harness/claude_code.h"

/* Their results only repeat what the call wrote. */
#define ECHOING_TOOLS "Write Edit MultiEdit NotebookEdit TodoWrite apply_patch"

static void add_result(Json *payload, GPtrArray *lines)
{
    const char *tool = field_text(payload, "tool_name") ?: "";
    Json *result = is_one_of(tool, ECHOING_TOOLS) ? NULL : field(payload, "tool_response");
    g_autofree char *text = harness_flatten(field(payload, "error") ?: result);
    Source source = g_str_has_prefix(tool, "mcp__") ? SOURCE_MCP_RESPONSE : SOURCE_TOOL_OUTPUT;
    json_put_copy(harness_add_input(lines, payload, source, text), "action", payload,
                  "tool_use_id");
}

bool claude_code_translate(Json *payload, GPtrArray *lines, GError **error)
{
    const char *event = harness_event(payload, "PreToolUse", error);
    if (streq(event, "SessionStart")) {
        harness_add_line(lines, LOG_START, payload);
    } else if (streq(event, "SessionEnd")) {
        harness_add_line(lines, LOG_END, payload);
    } else if (streq(event, "UserPromptSubmit")) {
        g_autofree char *prompt = harness_flatten(field(payload, "prompt"));
        /* A background job's end arrives as a prompt, and so does what a subagent was told. */
        bool notice = g_str_has_prefix(prompt + strspn(prompt, " \n"), "<task-notification>");
        Source source = field(payload, "agent_id") ? SOURCE_MODEL_SELF : SOURCE_USER_TURN;
        if (notice)
            source = SOURCE_TOOL_OUTPUT;
        harness_add_input(lines, payload, source, prompt);
    } else if (streq(event, "PreToolUse")) {
        Json *line = harness_add_line(lines, LOG_ACTION, payload);
        json_put_copy(line, "id", payload, "tool_use_id");
        json_put_copy(line, "tool", payload, "tool_name");
        json_put_copy(line, "args", payload, "tool_input");
    } else if (is_one_of(event, "PostToolUse PostToolUseFailure")) {
        add_result(payload, lines);
    }
    return event != NULL;
}

/* No objection is silence: "allow" would skip the user's own permission prompt. */
void claude_code_answer(Json *line, const LineDecision *decision, Reply *reply)
{
    harness_give_notice(line, reply);
    if (harness_ruling(decision) == RULING_ALLOW)
        return;
    g_autofree char *reason = harness_explain(decision);
    g_autoptr(Json) output = json_object_new_object();
    Json *specific = json_put(output, "hookSpecificOutput", json_object_new_object());
    json_put_text(specific, "hookEventName", "PreToolUse");
    json_put_text(specific, "permissionDecision", harness_asks(decision) ? "ask" : "deny");
    json_put_text(specific, "permissionDecisionReason", reason);
    g_string_append_printf(reply->out, "%s\n", object_text(output));
}

static char *settings(const char *text, Hooking hooking, GError **error)
{
    const HookSyntax syntax = {
        "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure SessionEnd", 1,
        "PreToolUse"};
    return settings_in_json(text, &syntax, hooking, error);
}

const Harness harness_claude_code = {
    .name = "claude-code",
    .translate = claude_code_translate,
    .answer = claude_code_answer,
    .settings = settings,
    .settings_folder = "/etc/claude-code",
    .settings_path = "/etc/claude-code/managed-settings.json",
    .drop_in_path = "/etc/claude-code/managed-settings.d/sidelight.json",
    .memory_folders =
        (const char *const[]){".claude", "~/.claude", "~/.claude/projects/{slug}", NULL},
    .can_ask = true,
};
