/* Gemini CLI's hooks. Its calls have no ids, and `ask` would hang it. */
#include "userspace/harness/harness.h"

#define PASTED_FILES "\n--- Content from referenced files ---"
#define ECHOING_TOOLS "write_file replace write_todos"

static void add_prompt(Json *payload, GPtrArray *lines)
{
    g_autofree char *prompt = harness_flatten(field(payload, "prompt"));
    char *pasted = strstr(prompt, PASTED_FILES);
    if (pasted)
        *pasted = '\0';
    harness_add_input(lines, payload, SOURCE_USER_TURN, prompt);
    if (pasted)
        harness_add_input(lines, payload, SOURCE_RETRIEVED_CHUNK, pasted + strlen(PASTED_FILES));
}

static void put_call(Json *line, Json *payload)
{
    g_autofree char *call =
        g_strjoin("\n", field_text(payload, "session_id"), field_text(payload, "tool_name"),
                  object_text(field(payload, "tool_input")), NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, call, -1);
    json_put_text(line, CALL_DIGEST, digest);
}

static void add_action(Json *payload, GPtrArray *lines)
{
    Json *line = harness_add_line(lines, LOG_ACTION, payload);
    Json *server = field(payload, "mcp_context");
    /* Its own mcp_SERVER_TOOL does not show where the server's name ends. */
    g_autofree char *tool = field_text(server, "tool_name")
                                ? g_strjoin("__", "mcp", field_text(server, "server_name") ?: "",
                                            field_text(server, "tool_name"), NULL)
                                : g_strdup(field_text(payload, "tool_name"));
    json_put_text(line, "tool", tool);
    json_put_copy(line, "args", payload, "tool_input");
    put_call(line, payload);
}

static void add_result(Json *payload, GPtrArray *lines)
{
    bool echoes = is_one_of(field_text(payload, "tool_name"), ECHOING_TOOLS);
    g_autofree char *text = harness_flatten(echoes ? NULL : field(payload, "tool_response"));
    put_call(harness_add_input(
                 lines, payload,
                 field(payload, "mcp_context") ? SOURCE_MCP_RESPONSE : SOURCE_TOOL_OUTPUT, text),
             payload);
}

static bool translate(Json *payload, GPtrArray *lines, GError **error)
{
    const char *event = harness_event(payload, "BeforeTool AfterTool", error);
    if (is_one_of(event, "SessionStart SessionEnd"))
        harness_add_line(lines, streq(event, "SessionStart") ? LOG_START : LOG_END, payload);
    else if (streq(event, "BeforeAgent"))
        add_prompt(payload, lines);
    else if (streq(event, "BeforeTool"))
        add_action(payload, lines);
    else if (streq(event, "AfterTool"))
        add_result(payload, lines);
    return event != NULL;
}

static void answer(Json *line, const LineDecision *decision, Reply *reply)
{
    harness_give_notice(line, reply);
    if (harness_ruling(decision) == RULING_ALLOW)
        return;
    g_autofree char *reason = harness_explain(decision);
    g_autoptr(Json) output = json_object_new_object();
    json_put_text(output, "decision", "deny");
    json_put_text(output, "reason", reason);
    g_string_append_printf(reply->out, "%s\n", object_text(output));
}

static char *settings(const char *text, Hooking hooking, GError **error)
{
    const HookSyntax syntax = {"SessionStart BeforeAgent BeforeTool AfterTool SessionEnd", 1000};
    return settings_in_json(text, &syntax, hooking, error);
}

const Harness harness_gemini_cli = {
    .name = "gemini-cli",
    .translate = translate,
    .answer = answer,
    .settings = settings,
    .settings_folder = "/etc/gemini-cli",
    .settings_path = "/etc/gemini-cli/settings.json",
    .memory_folders = (const char *const[]){"~/.gemini", "~/.gemini/tmp/{name}", NULL},
    .caveat = "a user can turn its hooks off, and it runs a call whose hook crashed; the report is "
              "then degraded",
};
