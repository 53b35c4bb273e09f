/*
 * OpenCode has plugins in place of hooks. opencode_plugin.js calls the hook, and its database is
 * its transcript.
 */
#include "userspace/harness/adapters/claude_code.h"
#include "userspace/harness/answers.h"
#include "userspace/harness/lines.h"

#define PLUGIN_PATH "/etc/opencode/sidelight/sidelight-hook.js"

/* OpenCode tries to write this into any settings file that lacks it. */
#define SCHEMA "https://opencode.ai/config.json"

EMBED_TEXT(plugin_text, "userspace/harness/adapters/opencode_plugin.js");

/* `opencode run` puts a prompt that has spaces in quotes. */
static char *unquote(const char *prompt)
{
    gsize length = strlen(prompt);
    bool is_quoted = length > 2 && prompt[0] == '"' && prompt[length - 1] == '"';
    return is_quoted ? g_strndup(prompt + 1, length - 2) : g_strdup(prompt);
}

/*
 * A synthetic part is an attached file. A command's parts are its template, with output pasted in.
 */
static void add_prompt(const HookCall *call)
{
    Json *parts = field(call->payload, "parts");
    const char *command = field_text(call->payload, "command");
    Source own = field(call->payload, "agent_id") ? SOURCE_MODEL_SELF : SOURCE_USER_TURN;
    if (command)
        hook_call_add_input(call, own, command);

    for (gsize i = 0; i < items_count(parts); i++) {
        g_autofree char *text = unquote(field_text(item_at(parts, i), "text") ?: "");
        bool is_pasted = command || field_flag(item_at(parts, i), "synthetic");
        hook_call_add_input(call, is_pasted ? SOURCE_RETRIEVED_CHUNK : own, text);
    }
}

static void find_answer(GString *answer, Json *result, Json *labels, gsize index)
{
    answer_append(answer, labels);
}

/* Its question tool gives a list of labels for each question. */
static char *answers_in(Json *holder)
{
    return answers_in_order(field(holder, "answers"), NULL, find_answer);
}

/* Each part becomes an input of its own, which costs a few kilobytes however short it is. */
#define PROMPT_PARTS_MAX 1024

static bool translate(HookCall *call, GError **error)
{
    if (items_count(field(call->payload, "parts")) > PROMPT_PARTS_MAX)
        return fail(error, "the prompt has more than the limit of %d parts", PROMPT_PARTS_MAX);
    const char *event = hook_call_event(call, "PreToolUse", error);
    if (streq(event, "UserPromptSubmit"))
        add_prompt(call);
    else
        claude_code_add_common(call, event);

    g_autofree char *answers = answers_in(call->payload);
    if (event && answers)
        hook_call_add_input(call, SOURCE_USER_TURN, answers);
    return event != NULL;
}

/*
 * The plugin shows the user whatever is printed. It fails the call with it, or adds it to a result.
 */
static void answer(const LineResponse *response, Reply *reply)
{
    const LineDecision *decision = response->decision;
    if (response->result)
        g_string_append_printf(reply->out, "result: %s\n", object_text(response->result));
    if (response->warning || response->result)
        g_string_append_printf(reply->out, "%s\n", response->notice);
    if (harness_decision(decision) == DECISION_ALLOW)
        return;
    g_autofree char *reason = harness_explain(decision);
    g_string_append_printf(reply->out, "%s\n", reason);
}

static bool read_record(TranscriptState *state, Json *record)
{
    Json *part = field(record, "part");
    const char *type = field_text(part, "type");
    transcript_place(state, field_text(record, "session"), field_text(record, "cwd"),
                     field_text(record, "time"));
    if (streq(type, "tool")) {
        Json *call = field(part, "state");
        const char *id = field_text(part, "callID");
        transcript_add(state, NULL,
                       line_new_action(id, field_text(part, "tool"), field(call, "input")));
        transcript_add_result(state, id, field_text(call, "output") ?: field_text(call, "error") ?: "");
        bool is_question = streq(field_text(part, "tool"), "question");
        g_autofree char *answers = is_question ? answers_in(field(call, "metadata")) : NULL;
        if (answers)
            transcript_add_prompt(state, NULL, answers);
    } else if (streq(type, "text") && streq(field_text(record, "role"), "user")) {
        Source own = field_int(record, "subagent") ? SOURCE_MODEL_SELF : SOURCE_USER_TURN;
        g_autofree char *text = unquote(field_text(part, "text") ?: "");
        transcript_add(
            state, NULL,
            line_new_input(field_flag(part, "synthetic") ? SOURCE_RETRIEVED_CHUNK : own, text));
    }
    return is_one_of(type, "tool text reasoning step-start step-finish patch snapshot file agent "
                           "subtask compaction retry");
}

static const TranscriptFormat transcripts = {
    .variable = "XDG_DATA_HOME",
    .folder = ".local/share",
    .patterns = (const char *const[]){"opencode/opencode*.db", NULL},
    .query =
        "SELECT json_object('session', root.id, 'cwd', session.directory, 'time', "
        "part.time_created,"
        "  'subagent', session.id != root.id, 'role', message.data ->> 'role', 'part', "
        "json(part.data)) "
        "FROM (SELECT part.rowid AS row, root.id AS root FROM session AS root "
        "      JOIN session ON root.id IN (session.id, session.parent_id) "
        "      JOIN part ON part.session_id = session.id "
        "      WHERE root.parent_id IS NULL AND root.time_updated >= ?1 "
        "      ORDER BY root.time_created, root.id, part.time_created, part.id LIMIT -1) AS listed "
        "CROSS JOIN part ON part.rowid = listed.row CROSS JOIN session AS root ON root.id = "
        "listed.root "
        "CROSS JOIN session ON session.id = part.session_id CROSS JOIN message ON message.id = "
        "part.message_id "
        "WHERE json_valid(part.data) AND json_valid(message.data)",
    .read = read_record,
};

static char *plugin(Hooking hooking)
{
    g_autoptr(Json) command = json_object_new_string(hooking.command);
    GString *text = g_string_new(plugin_text);
    g_string_replace(text, "\"@COMMAND@\"", object_text(command), 1);
    return g_string_free(text, FALSE);
}

static char *with_plugin(const char *text, const char *path, GError **error)
{
    g_autofree char *url = path ? g_filename_to_uri(path, NULL, NULL) : NULL;
    return settings_in_json_list(text, "plugin", url, SCHEMA, error);
}

static char *settings(const char *text, Hooking hooking, GError **error)
{
    return with_plugin(text, hooking.command ? PLUGIN_PATH : NULL, error);
}

static bool hook_without_root(HarnessCommand *command, Hooking hooking, GError **error)
{
    const char *variable = "OPENCODE_CONFIG_CONTENT";
    g_autofree char *path = g_build_filename(command->folder, "sidelight-hook.js", NULL);
    g_autofree char *text = plugin(hooking);
    g_autofree char *config =
        with_plugin(g_environ_getenv(command->environment, variable) ?: "", path, error);
    if (!config)
        return false;
    command->environment = g_environ_setenv(command->environment, variable, config, TRUE);
    return g_file_set_contents(path, text, -1, error);
}

const Harness harness_opencode = {
    .name = "opencode",
    .translate = translate,
    .answer = answer,
    .replaceable_result = harness_tool_response,
    .program = "opencode",
    .memory_folders = (const char *const[]){"~/.config/opencode", NULL},
    .transcripts = &transcripts,
    .settings = settings,
    .settings_folder = "/etc/opencode",
    .settings_path = "/etc/opencode/opencode.json",
    .plugin_path = PLUGIN_PATH,
    .plugin = plugin,
    .hook_without_root = hook_without_root,
    .skips_hook = {"--pure --attach attach", "OPENCODE_PURE"},
    .hooks_off = "it loads no plugin with --pure or OPENCODE_PURE, and `attach` uses another "
                 "process's; leave those out",
};
