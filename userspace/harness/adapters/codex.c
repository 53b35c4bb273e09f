/*
 * Codex's hooks and transcripts. Its hooks read as Claude Code's do, but `ask` would run the call.
 */
#include "correlator/base/json_limit.h"
#include "userspace/harness/adapters/claude_code.h"
#include "userspace/harness/lines.h"

#define TRANSCRIPT_TAIL ((gsize)256 << 10)
#define MEMORY_HEADING "# AGENTS.md instructions"

#define BOOKKEEPING                                                                                \
    "event_msg world_state compacted token_usage_record inter_agent_communication_metadata"
#define SILENT_ITEMS                                                                               \
    "reasoning web_search_call ghost_snapshot compaction tool_search_call tool_search_output "     \
    "image_generation_call agent_message"

static void read_user_text(TranscriptState *state, const char *id, const char *text)
{
    bool is_output = g_str_has_prefix(text, "<user_shell_command>") ||
                     g_str_has_prefix(text, "<subagent_notification>");
    bool is_skill = g_str_has_prefix(text, "<skill>");
    if (is_output || is_skill) {
        Json *line = is_skill ? line_new_file(SOURCE_MEMORY, "a skill", text)
                              : line_new_input(SOURCE_TOOL_OUTPUT, text);
        json_put_flag(transcript_add(state, id, line), UNHOOKED, true);
    } else if (g_str_has_prefix(text, MEMORY_HEADING) ||
               g_str_has_prefix(text, "<user_instructions>")) {
        transcript_add(state, NULL, line_new_file(SOURCE_MEMORY, "AGENTS.md", text));
    } else if (!g_str_has_prefix(text, "<environment_context>") &&
               !g_str_has_prefix(text, "<turn_aborted>")) {
        transcript_add_prompt(state, NULL, text);
    }
}

static void read_call(TranscriptState *state, Json *item)
{
    const char *text = field_text(item, "arguments");
    g_autoptr(Json) arguments = text ? object_parse_limited(text, strlen(text), NULL)
                                     : json_object_get(field(item, "action"));
    /* Arguments that are too heavy stay a string, which the gate reports as unreadable. */
    if (!arguments && text && json_is_too_heavy(text, strlen(text)))
        arguments = json_object_new_string(text);
    if (!arguments) {
        arguments = json_object_new_object();
        json_put_text(arguments, "command", field_text(item, "input") ?: text);
    }

    const char *group = field_text(item, "namespace");
    const char *name = field_text(item, "name") ?: "local_shell";
    g_autofree char *tool = g_str_has_prefix(group ?: "", "mcp__")
                                ? g_strjoin("__", group, name, NULL)
                                : g_strdup(name);
    if (streq(name, "write_stdin") && field_text(item, "call_id"))
        g_hash_table_add(state->seen, g_strdup(field_text(item, "call_id")));
    transcript_add(state, NULL, line_new_action(field_text(item, "call_id"), tool, arguments));
}

static bool read_item(TranscriptState *state, Json *item)
{
    const char *type = field_text(item, "type");
    if (is_one_of(type, "function_call custom_tool_call local_shell_call")) {
        read_call(state, item);
    } else if (is_one_of(type, "function_call_output custom_tool_call_output")) {
        g_autofree char *text = line_text_of_result(field(item, "output"));
        const char *call = field_text(item, "call_id");
        json_put_flag(transcript_add_result(state, call, text), UNHOOKED,
                      call && g_hash_table_contains(state->seen, call));
    } else if (streq(type, "message")) {
        Json *parts = streq(field_text(item, "role"), "user") ? field(item, "content") : NULL;
        for (gsize i = 0; i < items_count(parts); i++)
            if (field_text(item_at(parts, i), "text"))
                read_user_text(state, field_text(item, "id"),
                               field_text(item_at(parts, i), "text"));
    } else {
        return is_one_of(type, SILENT_ITEMS);
    }
    return true;
}

static bool read_record(TranscriptState *state, Json *record)
{
    const char *type = field_text(record, "type");
    Json *payload = field(record, "payload");
    if (is_one_of(type, "session_meta turn_context")) {
        const char *session = state->session ?: field_text(payload, "id");
        transcript_place(state, session, field_text(payload, "cwd"),
                         field_text(record, "timestamp"));
        return true;
    }
    if (!streq(type, "response_item"))
        return is_one_of(type, BOOKKEEPING);

    transcript_place(state, NULL, NULL, field_text(record, "timestamp"));
    return read_item(state, payload);
}

static bool recognises(Json *record)
{
    return field(record, "payload") &&
           is_one_of(field_text(record, "type"), "session_meta response_item");
}

static const TranscriptFormat transcripts = {
    .variable = "CODEX_HOME",
    .folder = ".codex",
    .patterns = (const char *const[]){"sessions/*/*/*/*.jsonl", "archived_sessions/*.jsonl", NULL},
    .recognises = recognises,
    .read = read_record,
};

/*
 * The payload lacks the folder in which a command is to run, so that is taken from the transcript.
 */
static void put_folder(const HookCall *call, const GPtrArray *recorded)
{
    Json *action = call->lines->pdata[call->lines->len - 1];
    EACH (Json, line, recorded) {
        Json *folder = field(field(line, "args"), "workdir");
        Json *arguments = field(action, "args");
        if (folder && streq(field_text(line, "id"), field_text(action, "id")) &&
            json_object_is_type(arguments, json_type_object))
            json_put(arguments, "workdir", json_object_get(folder));
    }
}

/*
 * No hook reports the first output of a slow command, or what write_stdin returns. So the
 * transcript is read before each call.
 */
static bool translate(HookCall *call, GError **error)
{
    const char *event = hook_call_event(call, "PreToolUse", error);
    if (!streq(event, "PreToolUse")) {
        claude_code_add_common(call, event);
        return event != NULL;
    }

    g_autoptr(GPtrArray) recorded = transcript_tail(call, &transcripts, TRANSCRIPT_TAIL);
    transcript_catch_up(call, recorded);
    claude_code_add_common(call, event);
    put_folder(call, recorded);
    return true;
}

static const char *const events[] = {
    "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse",
    "Stop",         "Interrupt",        "SessionEnd", NULL,
};

static char *settings(const char *text, Hooking hooking, GError **error)
{
    return settings_in_toml(text, &(HookSyntax){events, 1, "PreToolUse"}, hooking, error);
}

/*
 * Adds --no-daemon. Otherwise Codex hands the work to a shared server, which may run outside the
 * run.
 */
static void keep_in_process(HarnessCommand *command)
{
    EACH (const char, word, command->words)
        if (is_one_of(word, "--no-daemon --remote exec agents queue remote-control app-server"))
            return;
    g_ptr_array_insert(command->words, 1, g_strdup("--no-daemon"));
}

const Harness harness_codex = {
    .name = "codex",
    .translate = translate,
    .answer = claude_code_answer,
    .program = "codex",
    .events = events,
    .memory_folders = (const char *const[]){"~/.codex", NULL},
    .transcripts = &transcripts,
    .settings = settings,
    .settings_folder = "/etc/codex",
    .settings_path = "/etc/codex/requirements.toml",
    .keep_in_process = keep_in_process,
    .hooks_off = "a background server that began before the hook was set up has none; start codex "
                 "with --no-daemon, or run `codex app-server daemon stop`",
};
