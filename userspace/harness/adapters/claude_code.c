#include "userspace/harness/adapters/claude_code.h"

#include "userspace/harness/adapters/claude_code_answers.h"
#include "userspace/harness/adapters/claude_code_files.h"
#include "userspace/harness/adapters/claude_code_transcript.h"
#include "userspace/harness/lines.h"

#define SKILL_COMMAND "PreSkillShellCommand"
#define TRANSCRIPT_TAIL ((gsize)512 << 10)

/* The results of these tools only repeat what the call wrote, so their text is left out. */
#define ECHOING_TOOLS "Write Edit MultiEdit NotebookEdit TodoWrite apply_patch"

/* The modes in which `ask` leads to a question. In any other it runs or fails the call unseen. */
#define ASKING_MODES "default acceptEdits plan"

static void add_result(const HookCall *call)
{
    Json *payload = call->payload;
    const char *tool = field_text(payload, "tool_name") ?: "";
    Json *result = is_one_of(tool, ECHOING_TOOLS) ? NULL : field(payload, "tool_response");
    result = field(payload, "error") ?: result;

    bool from_server = g_str_has_prefix(tool, "mcp__");
    g_autofree char *text = from_server ? line_text_of_data(result) : line_text_of_result(result);
    Json *line =
        hook_call_add_input(call, from_server ? SOURCE_MCP_RESPONSE : SOURCE_TOOL_OUTPUT, text);
    json_put_copy(line, "action", payload, "tool_use_id");
}

static Source source_of_prompt(Json *payload, const char *prompt)
{
    const char *source = field_text(payload, "source");
    if (claude_code_is_notice(prompt) || is_one_of(source, "system poll_event"))
        return SOURCE_TOOL_OUTPUT;
    if (source && !is_one_of(source, "user sdk"))
        return SOURCE_RETRIEVED_CHUNK;
    return field(payload, "agent_id") ? SOURCE_MODEL_SELF : SOURCE_USER_TURN;
}

static void add_prompt(const HookCall *call)
{
    g_autofree char *prompt = line_text_of_result(field(call->payload, "prompt"));
    Source source = source_of_prompt(call->payload, prompt);
    hook_call_add_input(call, source, prompt);
}

static void add_action(const HookCall *call)
{
    Json *payload = call->payload;
    hook_call_add_action(call, field_text(payload, "tool_use_id"), field_text(payload, "tool_name"),
                         field(payload, "tool_input"));
}

void claude_code_add_common(const HookCall *call, const char *event)
{
    Json *payload = call->payload;
    if (streq(event, "SessionStart"))
        hook_call_add_start(call, "--add-dir");
    else if (streq(event, "SessionEnd"))
        hook_call_add(call, LOG_END);
    else if (is_one_of(event, "Stop StopFailure Interrupt") && !field(payload, "agent_id"))
        hook_call_add(call, LOG_IDLE);
    else if (streq(event, "UserPromptSubmit"))
        add_prompt(call);
    else if (streq(event, "PreToolUse"))
        add_action(call);
    else if (is_one_of(event, "PostToolUse PostToolUseFailure"))
        add_result(call);
}

/*
 * Each question's answers are taken once. A result does not show who filled them in, so a call that
 * brings its own uses that up.
 */
static bool claim_answers(const HookCall *call)
{
    const Surroundings *around = call->surroundings;
    g_autofree char *key = g_strconcat("answers ", field_text(call->payload, "tool_use_id"), NULL);
    return !around || around->claim(around->data, call->session, key);
}

static bool is_question(const HookCall *call)
{
    return streq(field_text(call->payload, "tool_name"), CLAUDE_CODE_QUESTION_TOOL);
}

/* What the model reads, or the user says, beyond a call's result. */
static void add_after_result(const HookCall *call)
{
    Json *payload = call->payload;
    Json *result = field(payload, "tool_response");
    const char *tool = field_text(payload, "tool_name");
    if (streq(tool, "Skill")) {
        g_autoptr(FileText) file =
            claude_code_find_skill(call, field_text(field(payload, "tool_input"), "skill"));
        if (file)
            json_put_copy(hook_call_add_file(call, SOURCE_TOOL_OUTPUT, file), "action", payload,
                          "tool_use_id");
        return;
    }

    Json *questions = field(field(payload, "tool_input"), "questions");
    g_autofree char *answers =
        is_question(call) && claim_answers(call) ? claude_code_answers(questions, result) : NULL;
    const char *approved_plan = streq(tool, "ExitPlanMode") ? field_text(result, "plan") : NULL;
    if ((answers || approved_plan) && !field(payload, "agent_id") &&
        !claude_code_has_auto_approver(call))
        hook_call_add_input(call, SOURCE_USER_TURN, answers ?: approved_plan);
}

static void add_instructions(const HookCall *call)
{
    g_autoptr(FileList) files =
        hook_call_read(call, field_text(call->payload, "file_path") ?: "", NULL);
    if (file_list_first(files))
        hook_call_add_file(call, SOURCE_MEMORY, file_list_first(files));
}

/* The skill's text comes first, so that a command in it can be traced there. */
static void add_before_skill_command(const HookCall *call)
{
    const char *name = field_text(call->payload, "command_name");
    g_autoptr(FileText) file = streq(field_text(call->payload, "invoked_by"), "user")
                                   ? NULL
                                   : claude_code_find_skill(call, name);
    if (file)
        hook_call_add_file(call, SOURCE_MEMORY, file);
}

static void catch_up(const HookCall *call)
{
    const Surroundings *around = call->surroundings;
    if (!around || !around->transcript_is_due(around->data))
        return;
    g_autoptr(GPtrArray) lines = transcript_tail(call, &claude_code_transcripts, TRANSCRIPT_TAIL);
    transcript_catch_up(call, lines);
}

static bool translate(HookCall *call, GError **error)
{
    const char *event = hook_call_event(call, "PreToolUse " SKILL_COMMAND, error);
    const char *prompt = field_text(call->payload, "prompt") ?: "";
    if (streq(event, "PreToolUse"))
        catch_up(call);
    else if (streq(event, "UserPromptSubmit"))
        claude_code_add_scheduled(call, prompt);

    claude_code_add_common(call, event);
    if (streq(event, "SessionStart")) {
        claude_code_add_scheduled(call, NULL);
    } else if (streq(event, "UserPromptSubmit")) {
        hook_call_add_attachments(call, prompt);
    } else if (streq(event, "UserPromptExpansion")) {
        claude_code_add_command(call);
    } else if (streq(event, SKILL_COMMAND)) {
        add_before_skill_command(call);
        add_action(call);
    } else if (streq(event, "PreToolUse")) {
        if (is_question(call) && claude_code_answers_itself(field(call->payload, "tool_input")))
            claim_answers(call);
    } else if (streq(event, "PostToolUse")) {
        add_after_result(call);
    } else if (streq(event, "InstructionsLoaded")) {
        add_instructions(call);
    } else if (streq(event, "DirectoryAdded")) {
        json_put_copy(hook_call_add(call, LOG_START), "folders", call->payload, "directory");
    }
    return event != NULL;
}

static bool can_ask(const HookCall *call)
{
    const char *mode = field_text(call->payload, "permission_mode") ?: "default";
    bool is_headless = hook_call_has_option(
        call, "-p --print --input-format --output-format --permission-prompt-tool --sdk-url");
    if (!streq(field_text(call->payload, "hook_event_name"), "PreToolUse"))
        return false;
    if (is_headless || !is_one_of(mode, ASKING_MODES))
        return false;
    return !claude_code_has_auto_approver(call);
}

/* An allowed call gets no output, because "allow" would skip the user's own permission prompt. */
void claude_code_answer(const LineResponse *response, Reply *reply)
{
    const LineDecision *decision = response->decision;
    harness_give_notice(response, reply);
    if (harness_decision(decision) == DECISION_ALLOW)
        return;

    g_autofree char *reason = harness_explain(decision);
    g_autofree char *message = harness_asks(decision) ? NULL : harness_tell_user(decision);
    g_autoptr(Json) output = json_object_new_object();
    Json *specific = json_put(output, "hookSpecificOutput", json_object_new_object());
    json_put_text(specific, "hookEventName", response->event);
    json_put_text(specific, "permissionDecision", harness_asks(decision) ? "ask" : "deny");
    json_put_text(specific, "permissionDecisionReason", reason);
    if (message)
        json_put_text(output, "systemMessage", message);
    reply_put_json(reply, output);
}

static const char *const events[] = {
    "SessionStart",        "UserPromptSubmit",
    "UserPromptExpansion", "InstructionsLoaded",
    "DirectoryAdded",      "PreToolUse",
    SKILL_COMMAND,         "PostToolUse",
    "PostToolUseFailure",  "Stop",
    "StopFailure",         "Interrupt",
    "SessionEnd",          NULL,
};

/*
 * With a managed settings file, Claude Code ignores the restrictions of an SDK host that starts it.
 * So if the file exists only for the hook, it says to merge them.
 */
static bool keep_host_restrictions(Json *file, bool hooked, GError **error)
{
    const char *key = "parentSettingsBehavior";
    int others = json_object_object_length(file) - (field(file, "hooks") != NULL);
    if (hooked && others == 0)
        json_put_text(file, key, "merge");
    else if (!hooked && json_object_object_length(file) == 1 &&
             streq(field_text(file, key), "merge"))
        json_object_object_del(file, key);
    return true;
}

static char *settings(const char *text, Hooking hooking, GError **error)
{
    const HookSyntax syntax = {events, 1, "PreToolUse " SKILL_COMMAND,
                               .adjust = keep_host_restrictions};
    return settings_in_json(text, &syntax, hooking, error);
}

static bool hook_without_root(HarnessCommand *command, Hooking hooking, GError **error)
{
    EACH (const char, word, command->words)
        if (g_str_has_prefix(word, "--settings"))
            return fail(error, "it has --settings of its own");

    /* A project's or the user's own settings could otherwise turn the hook off. */
    const char *pinned = "{\"disableAllHooks\": false, \"env\": {\"CLAUDE_CODE_SIMPLE\": \"0\", "
                         "\"CLAUDE_CODE_SAFE_MODE\": \"0\"}}";
    const HookSyntax syntax = {events, 1, "PreToolUse " SKILL_COMMAND};
    g_autofree char *text = settings_in_json(pinned, &syntax, hooking, error);
    g_autofree char *path = g_build_filename(command->folder, "claude-code.json", NULL);
    g_ptr_array_insert(command->words, 1, g_strconcat("--settings=", path, NULL));
    return g_file_set_contents(path, text, -1, error);
}

const Harness harness_claude_code = {
    .name = "claude-code",
    .translate = translate,
    .answer = claude_code_answer,
    .can_ask = can_ask,
    .replaceable_result = harness_tool_response,
    .program = "claude",
    .memory_folders =
        (const char *const[]){".claude", "~/.claude", "~/.claude/projects/{slug}", NULL},
    .transcripts = &claude_code_transcripts,
    .settings = settings,
    .settings_folder = "/etc/claude-code",
    .settings_path = "/etc/claude-code/managed-settings.json",
    .takes_only_plain_json = true,
    .drop_in_path = "/etc/claude-code/managed-settings.d/sidelight.json",
    .hook_without_root = hook_without_root,
    .skips_unmanaged_hook = {"--bare --safe-mode", "CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE"},
    .hooks_off = "server-managed settings replace the hook, unless they have "
                 "\"managedSourcesBehavior\": \"merge\"",
};
