#include "userspace/harness/adapters/codex_transcript.h"

#include "correlator/base/json_limit.h"
#include "userspace/harness/adapters/codex_scripts.h"
#include "userspace/harness/answers.h"
#include "userspace/harness/lines.h"

#define REPLY_TAG "send_user_message_question_reply>"
#define MEMORY_HEADING "# AGENTS.md instructions"

#define BOOKKEEPING "world_state compacted token_usage_record inter_agent_communication_metadata"
#define SILENT_ITEMS                                                                               \
    "reasoning web_search_call ghost_snapshot compaction tool_search_call tool_search_output "     \
    "image_generation_call agent_message additional_tools"

bool codex_is_question_tool(const char *tool)
{
    return is_one_of(tool, "request_user_input message_userrequest_user_input");
}

static void find_answer(GString *answer, Json *result, Json *question, gsize index)
{
    Json *given = field(field(result, "answers"), field_text(question, "id") ?: "");
    answer_append(answer, field(given, "answers"));
}

char *codex_answers(Json *questions, Json *result)
{
    g_autoptr(Json) parsed = answers_parse(result);
    return answers_in_order(questions, parsed, find_answer);
}

static void find_reply(GString *answer, Json *unused, Json *reply, gsize index)
{
    answer_append(answer, field(reply, "answer"));
}

char *codex_users_words(const char *prompt)
{
    const char *end =
        g_str_has_prefix(prompt, "<" REPLY_TAG) ? g_strrstr(prompt, "</" REPLY_TAG) : NULL;
    if (!end)
        return g_strdup(prompt);

    const char *start = prompt + strlen("<" REPLY_TAG);
    g_autofree char *text = g_strdup_printf("{\"replies\":%.*s}", (int)(end - start), start);
    g_autoptr(Json) parsed = object_parse_limited(text, strlen(text), NULL);
    return answers_in_order(field(parsed, "replies"), NULL, find_reply) ?: g_strdup("");
}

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
        g_autofree char *words = codex_users_words(text);
        transcript_add_prompt(state, NULL, words);
    }
}

/* The name that a hook gets, which has the tool's namespace in front. */
static char *name_of_tool(Json *item)
{
    const char *group = field_text(item, "namespace");
    const char *name = field_text(item, "name") ?: "local_shell";
    if (!group || streq(group, "functions"))
        return g_strdup(name);
    return g_strconcat(group, g_str_has_prefix(group, "mcp__") ? "__" : "", name, NULL);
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

    const char *id = field_text(item, "call_id");
    g_autofree char *tool = name_of_tool(item);
    if (streq(tool, "write_stdin") && id)
        g_hash_table_add(state->seen, g_strdup(id));
    if (codex_is_question_tool(tool))
        transcript_keep_questions(state, id, arguments);
    transcript_add(state, NULL, line_new_action(id, tool, arguments));
}

static void read_result(TranscriptState *state, Json *item)
{
    g_autofree char *text = line_text_of_result(field(item, "output"));
    const char *call = field_text(item, "call_id");
    json_put_flag(transcript_add_result(state, call, text), UNHOOKED,
                  call && g_hash_table_contains(state->seen, call));

    g_autoptr(Json) questions = transcript_take_questions(state, call);
    g_autofree char *answers = questions ? codex_answers(questions, field(item, "output")) : NULL;
    if (answers)
        transcript_add_prompt(state, NULL, answers);
}

static bool read_item(TranscriptState *state, Json *item)
{
    const char *type = field_text(item, "type");
    if (is_one_of(type, "function_call custom_tool_call local_shell_call")) {
        if (!codex_scripts_read_call(state, item))
            read_call(state, item);
    } else if (is_one_of(type, "function_call_output custom_tool_call_output")) {
        if (!codex_scripts_read_output(state, item))
            read_result(state, item);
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
    if (!is_one_of(type, "response_item event_msg"))
        return is_one_of(type, BOOKKEEPING);

    transcript_place(state, NULL, NULL, field_text(record, "timestamp"));
    if (streq(type, "response_item"))
        return read_item(state, payload);
    if (streq(field_text(payload, "type"), "item_completed"))
        codex_scripts_read_nested_call(state, field(payload, "item"));
    return true;
}

static bool recognises(Json *record)
{
    return field(record, "payload") &&
           is_one_of(field_text(record, "type"), "session_meta response_item");
}

const TranscriptFormat codex_transcripts = {
    .variable = "CODEX_HOME",
    .folder = ".codex",
    .patterns = (const char *const[]){"sessions/*/*/*/*.jsonl", "archived_sessions/*.jsonl", NULL},
    .recognises = recognises,
    .read = read_record,
};
