/*
 * Codex's hooks. They read as Claude Code's do, but `ask` would run the call.
 */
#include "userspace/harness/adapters/claude_code.h"
#include "userspace/harness/adapters/codex_scripts.h"
#include "userspace/harness/adapters/codex_transcript.h"

#define TRANSCRIPT_TAIL ((gsize)256 << 10)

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

/* A script's output does not say which call it is from. Most likely, one that is still running. */
static void attribute_script_output(const HookCall *call, const GPtrArray *recorded)
{
    const Surroundings *around = call->surroundings;
    EACH (Json, line, recorded) {
        if (!g_str_has_prefix(field_text(line, "id") ?: "", SCRIPT_OUTPUT_ID))
            continue;
        const char *running = around->running_command(around->data, call->session);
        if (running)
            json_put_text(line, "action", running);
    }
}

/*
 * No hook reports the first output of a slow command, or what write_stdin returns. So the
 * transcript is read before each call.
 */
static void add_action(const HookCall *call)
{
    g_autoptr(GPtrArray) recorded = transcript_tail(call, &codex_transcripts, TRANSCRIPT_TAIL);
    attribute_script_output(call, recorded);
    transcript_catch_up(call, recorded);
    claude_code_add_common(call, "PreToolUse");
    put_folder(call, recorded);
}

static void add_answers(const HookCall *call)
{
    Json *payload = call->payload;
    if (!codex_is_question_tool(field_text(payload, "tool_name")) || field(payload, "agent_id"))
        return;
    g_autofree char *answers = codex_answers(field(field(payload, "tool_input"), "questions"),
                                             field(payload, "tool_response"));
    if (answers)
        hook_call_add_input(call, SOURCE_USER_TURN, answers);
}

static bool translate(HookCall *call, GError **error)
{
    const char *event = hook_call_event(call, "PreToolUse", error);
    if (field_text(call->payload, "prompt")) {
        g_autofree char *words = codex_users_words(field_text(call->payload, "prompt"));
        json_put_text(call->payload, "prompt", words);
    }

    if (streq(event, "PreToolUse"))
        add_action(call);
    else
        claude_code_add_common(call, event);
    if (streq(event, "PostToolUse"))
        add_answers(call);
    return event != NULL;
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

static void answer(const LineResponse *response, Reply *reply)
{
    if (response->result)
        harness_deny_result(response, "block", reply);
    else
        claude_code_answer(response, reply);
}

const Harness harness_codex = {
    .name = "codex",
    .translate = translate,
    .answer = answer,
    .replaceable_result = harness_tool_response,
    .program = "codex",
    .memory_folders = (const char *const[]){"~/.codex", NULL},
    .transcripts = &codex_transcripts,
    .settings = settings,
    .settings_folder = "/etc/codex",
    .settings_path = "/etc/codex/requirements.toml",
    .keep_in_process = keep_in_process,
    .skips_hook = {"--remote"},
    .hooks_off = "a background server that began before the hook was set up has none; start codex "
                 "with --no-daemon, or run `codex app-server daemon stop`",
};
