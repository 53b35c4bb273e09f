/*
 * GitHub Copilot CLI's hooks. Under Claude Code's names for events, it sends Claude Code's
 * payloads.
 */
#include "userspace/harness/adapters/claude_code.h"
#include "userspace/harness/lines.h"

#define ECHOING_TOOLS "Write Edit apply_patch TodoWrite"
#define TOOL_NAME_BYTES_MAX 256
#define SETTINGS_PATH "/etc/github-copilot/policy.d/sidelight.json"

/*
 * Whether a form's result holds only what the user saw. With several fields it has their names, and
 * a choice with a title stands for a hidden value. The model has written both.
 */
static bool is_plain_form(Json *form)
{
    Json *fields = field(form, "properties");
    if (!json_object_is_type(fields, json_type_object))
        return !form;
    const char *text = object_text(fields);
    bool hides_values = strstr(text, "\"const\"") || strstr(text, "\"enumNames\"");
    return json_object_object_length(fields) == 1 && !hides_values;
}

/* Its question tool asks one question. When nobody is there, the result starts otherwise. */
static void add_answer(const HookCall *call, char *result)
{
    bool is_question =
        is_one_of(field_text(call->payload, "tool_name"), "ask_user AskUserQuestion");
    bool is_users =
        g_str_has_prefix(result, "User selected: ") || g_str_has_prefix(result, "User responded: ");
    Json *form = field(field(call->payload, "tool_input"), "requestedSchema");
    if (is_question && is_users && is_plain_form(form))
        hook_call_add_input(call, SOURCE_USER_TURN,
                            g_strdelimit(strchr(result, ':') + strlen(": "), "\r\n", ' '));
}

static void add_result(const HookCall *call)
{
    Json *payload = call->payload;
    bool echoes = is_one_of(field_text(payload, "tool_name"), ECHOING_TOOLS);
    Json *result = echoes ? NULL : field(field(payload, "tool_result"), "text_result_for_llm");
    g_autofree char *text = line_text_of_result(field(payload, "error") ?: result);
    hook_call_put_digest(call, hook_call_add_input(call, SOURCE_TOOL_OUTPUT, text));
    add_answer(call, text);
}

/*
 * It calls a server's tool SERVER-TOOL, and none of its own tools has a hyphen. Both names may have
 * more, so the user's list of servers decides, and else the usual spelling of tools.
 */
static gsize length_of_servers_name(const char *tool)
{
    g_autofree char *folder = g_build_filename(g_get_home_dir(), ".copilot", NULL);
    g_autofree char *path =
        g_build_filename(g_getenv("COPILOT_HOME") ?: folder, "mcp-config.json", NULL);
    g_autofree char *text = settings_read(path, NULL);
    g_autoptr(Json) config = text ? object_parse(text, strlen(text), NULL) : NULL;
    for (gsize length = strlen(tool); length-- > 0;) {
        g_autofree char *server = tool[length] == '-' ? g_strndup(tool, length) : NULL;
        if (server && field(field(config, "mcpServers"), server))
            return length;
    }
    const char *underscore = strrchr(tool, '_');
    const char *last = underscore ? g_strrstr_len(tool, underscore - tool, "-") : NULL;
    return (last ?: strchr(tool, '-')) - tool;
}

static void name_servers_tool(Json *payload)
{
    const char *tool = field_text(payload, "tool_name") ?: "";
    if (!strchr(tool, '-') || g_str_has_prefix(tool, "mcp__") || strlen(tool) > TOOL_NAME_BYTES_MAX)
        return;
    g_autofree char *server = g_strndup(tool, length_of_servers_name(tool));
    g_autofree char *name = line_mcp_tool(server, tool + strlen(server) + 1);
    json_put_text(payload, "tool_name", name);
}

static bool translate(HookCall *call, GError **error)
{
    const char *event = hook_call_event(call, "PreToolUse PostToolUse PostToolUseFailure", error);
    const char *prompt = field_text(call->payload, "prompt") ?: "";
    name_servers_tool(call->payload);

    /* A subagent's work is part of the session that started it. */
    call->session = field_text(call->payload, "parent_agent_id") ?: call->session;
    if (is_one_of(event, "PostToolUse PostToolUseFailure")) {
        add_result(call);
        return true;
    }
    if (streq(event, "UserPromptSubmit") && g_str_has_prefix(prompt, "<system_notification>")) {
        hook_call_add_input(call, SOURCE_TOOL_OUTPUT, prompt);
        return true;
    }

    claude_code_add_common(call, event);
    if (streq(event, "PreToolUse"))
        hook_call_put_digest(call, call->lines->pdata[0]);
    return event != NULL;
}

static Json *replaceable_result(Json *payload)
{
    return field(field(payload, "tool_result"), "text_result_for_llm");
}

static void answer(const LineResponse *response, Reply *reply)
{
    const LineDecision *decision = response->decision;
    if (response->notice) {
        g_autoptr(Json) context = json_object_new_object();
        json_put_text(context, "additionalContext", response->notice);
        if (response->result) {
            Json *result = json_put(context, "modifiedResult", json_object_new_object());
            json_put_text(result, "resultType", "success");
            json_put(result, "textResultForLlm", json_object_get(response->result));
        }
        reply_put_json(reply, context);
    }
    if (harness_decision(decision) == DECISION_ALLOW)
        return;

    /* The user is shown only the start of the reason, so the way to allow the call comes first. */
    g_autofree char *explanation = harness_explain(decision);
    g_autofree char *reason =
        decision->request
            ? g_strdup_printf("(the user may reply: allow %s) %s", decision->request, explanation)
            : g_strdup(explanation);
    g_autoptr(Json) output = json_object_new_object();
    json_put_text(output, "permissionDecision", "deny");
    json_put_text(output, "permissionDecisionReason", reason);
    reply_put_json(reply, output);
}

static const char *const events[] = {
    "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure",
    "Stop",         "SessionEnd",       NULL,
};

static Json *entry(const HookSyntax *syntax, const char *event, Hooking hooking)
{
    Json *hook = json_object_new_object();
    json_put_text(hook, "type", "command");
    json_put_text(hook, "bash", hooking.command);
    json_put_int(hook, "timeoutSec", HOOK_SECONDS);
    return hook;
}

static char *settings(const char *text, Hooking hooking, GError **error)
{
    const HookSyntax syntax = {events, .entry = entry, .adjust = settings_keep_version};
    return settings_in_json(text, &syntax, hooking, error);
}

const Harness harness_copilot_cli = {
    .name = "copilot-cli",
    .translate = translate,
    .answer = answer,
    .replaceable_result = replaceable_result,
    .program = "copilot",
    .memory_folders = (const char *const[]){"~/.copilot", NULL},
    .settings = settings,
    .settings_folder = "/etc/github-copilot",
    .settings_path = SETTINGS_PATH,
    .drop_in_path = SETTINGS_PATH,
};
