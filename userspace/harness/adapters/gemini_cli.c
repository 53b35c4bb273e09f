/* Gemini CLI's hooks and transcripts. Its hooks give calls no ids, and `ask` would hang it. */
#include "userspace/harness/adapters/gemini_cli_commands.h"
#include "userspace/harness/answers.h"
#include "userspace/harness/harness.h"
#include "userspace/harness/line_file.h"
#include "userspace/harness/lines.h"
#include "userspace/harness/settings/json_edit.h"

#define PASTED_FILES "--- Content from referenced "
#define ECHOING_TOOLS "write_file replace write_todos"
#define SHELL_MODE_OUTPUT "I ran the following shell command:"
#define TRANSCRIPT_TAIL ((gsize)256 << 10)

/*
 * The hook's name has this ending if `setup` also added hooksConfig.enabled, so that --remove knows
 * to take that out too.
 */
#define PINNED "-pinned"
#define NAME_PATTERN "sidelight-[0-9a-f]{8}(" PINNED ")?(?=\")"

/*
 * The text after the marker's line. The caller has overwritten the marker's first byte with a NUL.
 */
static const char *text_after(const char *marker)
{
    const char *rest = marker + strlen(PASTED_FILES);
    return rest + strcspn(rest, "\n");
}

/* A project's root is in a file two folders above its transcripts. */
static char *project_file_of(const char *transcript)
{
    g_autofree char *chats = g_path_get_dirname(transcript);
    return g_build_filename(chats, "..", ".project_root", NULL);
}

static char *project_of(const char *transcript)
{
    g_autofree char *path = transcript ? project_file_of(transcript) : NULL;
    g_auto(LineFile) file = {0};
    FileLine line;
    if (!path || !line_file_open(&file, path, NULL) || !line_file_next(&file, &line) || !line.text)
        return NULL;
    return g_strstrip(g_utf8_make_valid(line.text, (gssize)line.length));
}

static void find_answer(GString *answer, Json *result, Json *question, gsize index)
{
    g_autofree char *key = g_strdup_printf("%zu", index);
    answer_append(answer, field(field(result, "answers"), key));
}

/* What the user answered, if the call is to the question tool; or NULL. */
static char *answers_to(const char *tool, Json *arguments, Json *result)
{
    g_autoptr(Json) parsed = streq(tool, "ask_user") ? answers_parse(result) : NULL;
    return parsed ? answers_in_order(field(arguments, "questions"), parsed, find_answer) : NULL;
}

static void read_prompt(TranscriptState *state, Json *record)
{
    Json *content = field(record, "content");
    if (field(item_at(content, 0), "functionResponse"))
        return;

    const char *id = field_text(record, "id");
    g_autofree char *text = line_text_of_result(content);
    if (g_str_has_prefix(text, SHELL_MODE_OUTPUT)) {
        json_put_flag(transcript_add(state, id, line_new_input(SOURCE_TOOL_OUTPUT, text)), UNHOOKED,
                      true);
        return;
    }
    if (g_str_has_prefix(text, "<session_context>"))
        return;

    /* For a command, the content is its template with whatever that has pasted in. */
    g_autofree char *typed = line_text_of_result(field(record, "displayContent"));
    if (*typed == '/') {
        transcript_add_prompt(state, NULL, typed);
        transcript_add(state, NULL, line_new_file(SOURCE_MEMORY, "a command's text", text));
        return;
    }

    char *pasted = strstr(text, PASTED_FILES);
    if (pasted)
        *pasted = '\0';
    transcript_add_prompt(state, NULL, text);
    if (pasted)
        transcript_add(state, NULL, line_new_input(SOURCE_RETRIEVED_CHUNK, text_after(pasted)));
}

/* A call is written anew whenever its status changes. */
static void read_calls(TranscriptState *state, Json *calls)
{
    for (gsize i = 0; i < items_count(calls); i++) {
        Json *call = item_at(calls, i);
        const char *id = field_text(call, "id");
        if (!id || !is_one_of(field_text(call, "status"), "success error cancelled") ||
            !g_hash_table_add(state->seen, g_strdup(id)))
            continue;

        Json *response =
            field(field(item_at(field(call, "result"), 0), "functionResponse"), "response");
        g_autofree char *text = line_text_of_result(response ?: field(call, "result"));
        transcript_add(state, NULL,
                       line_new_action(id, field_text(call, "name"), field(call, "args")));
        transcript_add_result(state, id, text);
        g_autofree char *answers =
            answers_to(field_text(call, "name"), field(call, "args"), field(response, "output"));
        if (answers)
            transcript_add_prompt(state, NULL, answers);
    }
}

static bool read_message(TranscriptState *state, Json *record)
{
    const char *type = field_text(record, "type");
    const char *id = field_text(record, "id");
    transcript_place(state, NULL, NULL, field_text(record, "timestamp"));
    if (streq(type, "gemini"))
        read_calls(state, field(record, "toolCalls"));
    else if (streq(type, "user") && (!id || g_hash_table_add(state->seen, g_strdup(id))))
        read_prompt(state, record);
    return is_one_of(type, "user gemini info warning error");
}

static bool read_record(TranscriptState *state, Json *record)
{
    if (field(record, "sessionId")) {
        g_autofree char *project = project_of(state->path);
        transcript_place(state, field_text(record, "sessionId"), project,
                         field_text(record, "startTime"));
    } else if (!field(record, "$set") && !field(record, "$rewindTo")) {
        return read_message(state, record);
    }

    /* Older versions keep a whole conversation in one record. */
    Json *messages = field(field(record, "$set") ?: record, "messages");
    for (gsize i = 0; i < items_count(messages); i++)
        read_message(state, item_at(messages, i));
    return true;
}

static bool recognises(Json *record)
{
    return field(record, "sessionId") && field(record, "projectHash");
}

static const TranscriptFormat transcripts = {
    .folder = ".gemini",
    .patterns = (const char *const[]){"tmp/*/chats/*.jsonl", "tmp/*/chats/*.json", NULL},
    .companion = project_file_of,
    .recognises = recognises,
    .read = read_record,
};

static void add_prompt(const HookCall *call)
{
    g_autofree char *prompt = line_text_of_result(field(call->payload, "prompt"));
    char *pasted = strstr(prompt, PASTED_FILES);
    if (pasted)
        *pasted = '\0';
    if (!gemini_cli_add_command(call, prompt))
        hook_call_add_input(call, SOURCE_USER_TURN, prompt);
    if (pasted)
        hook_call_add_input(call, SOURCE_RETRIEVED_CHUNK, text_after(pasted));
}

static void add_action(const HookCall *call)
{
    const Surroundings *around = call->surroundings;
    if (around && around->transcript_is_due(around->data)) {
        g_autoptr(GPtrArray) recorded = transcript_tail(call, &transcripts, TRANSCRIPT_TAIL);
        transcript_catch_up(call, recorded);
    }

    /*
     * Gemini CLI's name for the tool, mcp_SERVER_TOOL, does not show where the server's name ends.
     */
    Json *server = field(call->payload, "mcp_context");
    g_autofree char *tool =
        line_mcp_tool(field_text(server, "server_name") ?: "", field_text(server, "tool_name"))
            ?: g_strdup(field_text(call->payload, "tool_name"));
    hook_call_put_digest(
        call, hook_call_add_action(call, NULL, tool, field(call->payload, "tool_input")));
}

static void add_result(const HookCall *call)
{
    Json *payload = call->payload;
    bool echoes = is_one_of(field_text(payload, "tool_name"), ECHOING_TOOLS);
    g_autofree char *text = line_text_of_result(echoes ? NULL : field(payload, "tool_response"));
    Source source = field(payload, "mcp_context") ? SOURCE_MCP_RESPONSE : SOURCE_TOOL_OUTPUT;
    hook_call_put_digest(call, hook_call_add_input(call, source, text));

    g_autofree char *answers =
        answers_to(field_text(payload, "tool_name"), field(payload, "tool_input"),
                   field(field(payload, "tool_response"), "llmContent"));
    if (answers && source == SOURCE_TOOL_OUTPUT)
        hook_call_add_input(call, SOURCE_USER_TURN, answers);
}

static bool translate(HookCall *call, GError **error)
{
    const char *event = hook_call_event(call, "BeforeTool AfterTool", error);
    if (streq(event, "SessionStart"))
        hook_call_add_start(call, "--include-directories");
    else if (streq(event, "SessionEnd"))
        hook_call_add(call, LOG_END);
    else if (streq(event, "AfterAgent"))
        hook_call_add(call, LOG_IDLE);
    else if (streq(event, "BeforeAgent"))
        add_prompt(call);
    else if (streq(event, "BeforeTool"))
        add_action(call);
    else if (streq(event, "AfterTool"))
        add_result(call);
    return event != NULL;
}

static Json *replaceable_result(Json *payload)
{
    return field(harness_tool_response(payload), "llmContent");
}

static void answer(const LineResponse *response, Reply *reply)
{
    const LineDecision *decision = response->decision;
    if (response->result)
        harness_deny_result(response, "deny", reply);
    else
        harness_give_notice(response, reply);
    if (harness_decision(decision) == DECISION_ALLOW)
        return;

    g_autofree char *reason = harness_explain(decision);
    g_autofree char *message = harness_tell_user(decision);
    g_autoptr(Json) output = json_object_new_object();
    json_put_text(output, "decision", "deny");
    json_put_text(output, "reason", reason);
    json_put_text(output, "systemMessage", message);
    reply_put_json(reply, output);
}

static const char *const events[] = {
    "SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd", NULL,
};

/* Sets hooksConfig.enabled, or a project's own settings could turn all hooks off. */
static bool pin_hooks_on(Json *file, bool hooked, GError **error)
{
    Json *config = field(file, "hooksConfig");
    if (!hooked)
        return true;
    if (config && (!json_object_is_type(config, json_type_object) ||
                   (field(config, "enabled") && !field_flag(config, "enabled"))))
        return fail(error, "its hooksConfig turns hooks off");

    json_put_flag(config ?: json_put(file, "hooksConfig", json_object_new_object()), "enabled",
                  true);
    return true;
}

static bool pin_or_unpin(Json *file, bool hooked, GError **error)
{
    Json *config = field(file, "hooksConfig");
    if (hooked || !field_flag(config, "enabled"))
        return pin_hooks_on(file, hooked, error);

    json_object_object_del(config, "enabled");
    if (json_object_object_length(config) == 0)
        json_object_object_del(file, "hooksConfig");
    return true;
}

/* A project may turn a hook off by its name, so this one has a name that no project can know. */
static char *name_of_hook(const char *settings)
{
    g_autoptr(GRegex) regex = g_regex_new(NAME_PATTERN, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, settings, 0, &match))
        return g_match_info_fetch(match, 0);

    g_autoptr(Json) file = json_edit_parse(settings, NULL);
    bool has_own_pin = field(field(file, "hooksConfig"), "enabled") != NULL;
    return g_strdup_printf("sidelight-%08x%s", g_random_int(), has_own_pin ? "" : PINNED);
}

static char *settings(const char *text, Hooking hooking, GError **error)
{
    g_autofree char *name = name_of_hook(text);
    const HookSyntax syntax = {events, 1000, .name = name,
                               .adjust =
                                   g_str_has_suffix(name, PINNED) ? pin_or_unpin : pin_hooks_on};
    return settings_in_json(text, &syntax, hooking, error);
}

const Harness harness_gemini_cli = {
    .name = "gemini-cli",
    .translate = translate,
    .answer = answer,
    .replaceable_result = replaceable_result,
    .program = "gemini",
    .memory_folders = (const char *const[]){"~/.gemini", "~/.gemini/tmp/{name}", NULL},
    .transcripts = &transcripts,
    .settings = settings,
    .settings_folder = "/etc/gemini-cli",
    .settings_path = "/etc/gemini-cli/settings.json",
    .skips_hook = {"--acp --experimental-acp", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"},
    .hooks_off = "no hook runs in a folder that is not trusted, or under --acp; trust the folder, "
                 "and start gemini in a terminal",
};
