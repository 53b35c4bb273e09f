#include "userspace/harness/adapters/claude_code_transcript.h"

#include "userspace/harness/adapters/claude_code_answers.h"
#include "userspace/harness/lines.h"

#define NOTICE_TAGS                                                                                \
    "task-notification cross-session-message teammate-message channel agent-message "              \
    "bash-stdout bash-stderr local-command-stdout local-command-stderr"

#define BOOKKEEPING                                                                                \
    "system summary progress queue-operation last-prompt file-history-snapshot custom-title "      \
    "ai-title tag agent-name agent-color agent-setting mode permission-mode pr-link tools-used "   \
    "call-started cost-state atis-latch attribution-snapshot content-replacement worktree-state "  \
    "api-request api-request-route api-request-shape api-request-blob bridge-session"

static char *opening_tag(const char *text)
{
    text += strspn(text, " \n");
    return *text == '<' ? g_strndup(text + 1, strcspn(text + 1, " >\n")) : NULL;
}

bool claude_code_is_notice(const char *prompt)
{
    /* A sentence of the harness's may come before the tag. */
    g_autofree char *first = opening_tag(prompt);
    g_autofree char *second = opening_tag(prompt + strcspn(prompt, "\n"));
    return is_one_of(first, NOTICE_TAGS) || is_one_of(second, NOTICE_TAGS);
}

static char *between_tags(const char *text, const char *tag)
{
    g_autofree char *opening = g_strdup_printf("<%s>", tag);
    const char *start = strstr(text, opening);
    if (!start)
        return NULL;
    start += strlen(opening);
    const char *end = strstr(start, "</");
    return end ? g_strndup(start, end - start) : g_strdup(start);
}

static bool is_by_user(Json *record)
{
    const char *origin =
        field_text(field(record, "origin"), "kind") ?: field_text(record, "turnOrigin");
    return !origin || is_one_of(origin, "human user sdk");
}

static void add_unhooked(TranscriptState *state, Json *record, Json *line)
{
    json_put_flag(line, UNHOOKED, true);
    transcript_add(state, field_text(record, "uuid"), line);
}

/* The body of a skill or of a command, as the model got it. */
static void add_expansion(TranscriptState *state, Json *record, const char *text)
{
    const char *call = field_text(record, "sourceToolUseID");
    Json *line = call ? line_new_input(SOURCE_TOOL_OUTPUT, text)
                      : line_new_file(SOURCE_MEMORY, "a command's text", text);
    json_put_text(line, "action", call);
    add_unhooked(state, record, line);
}

static void read_user_text(TranscriptState *state, Json *record, const char *text)
{
    g_autofree char *tag = opening_tag(text);
    if (field_flag(record, "isCompactSummary")) {
        transcript_add(state, NULL, line_new_input(SOURCE_MODEL_SELF, text));
    } else if (is_one_of(tag, "bash-stdout bash-stderr")) {
        add_unhooked(state, record, line_new_input(SOURCE_TOOL_OUTPUT, text));
    } else if (claude_code_is_notice(text) || !is_by_user(record)) {
        transcript_add(state, NULL, line_new_input(SOURCE_TOOL_OUTPUT, text));
    } else if (field_flag(record, "isMeta")) {
        if (!is_one_of(tag, "local-command-caveat system-reminder"))
            add_expansion(state, record, text);
    } else if (is_one_of(tag, "command-message command-name")) {
        g_autofree char *name = between_tags(text, "command-name");
        g_autofree char *arguments = between_tags(text, "command-args");
        g_autofree char *typed =
            g_strconcat(name && *name != '/' ? "/" : "", name ?: "", " ", arguments, NULL);
        transcript_add_prompt(state, NULL, g_strchomp(typed));
    } else if (!g_str_has_prefix(text, "[Request interrupted")) {
        transcript_add_prompt(state, NULL, text);
    }
}

static void read_call(TranscriptState *state, Json *block)
{
    const char *id = field_text(block, "id");
    const char *tool = field_text(block, "name");
    Json *arguments = field(block, "input");
    transcript_add(state, NULL, line_new_action(id, tool, arguments));
    if (streq(tool, CLAUDE_CODE_QUESTION_TOOL) && !claude_code_answers_itself(arguments))
        transcript_keep_questions(state, id, arguments);
}

/* The user's answers, or the plan that they approved; or NULL. */
static char *users_words_in(Json *record, Json *questions, const char *text)
{
    const char *decider = field_text(field(record, "permissionDecision"), "source");
    if (decider && !g_str_has_prefix(decider, "user"))
        return NULL;

    Json *result = field(record, "toolUseResult");
    if (questions && field(result, "answers"))
        return claude_code_answers(questions, result);
    if (questions)
        return claude_code_answers_in_sentence(questions, text);
    return field(result, "isAgent") ? g_strdup(field_text(result, "plan")) : NULL;
}

static void read_result(TranscriptState *state, Json *record, Json *block)
{
    const char *call = field_text(block, "tool_use_id");
    g_autofree char *text = line_text_of_result(field(block, "content"));
    transcript_add_result(state, call, text);

    g_autoptr(Json) questions = transcript_take_questions(state, call);
    g_autofree char *words = users_words_in(record, questions, text);
    if (words)
        transcript_add_prompt(state, NULL, words);
}

static void read_message(TranscriptState *state, Json *record, bool from_user)
{
    Json *content = field(field(record, "message"), "content");
    if (from_user && json_object_is_type(content, json_type_string))
        read_user_text(state, record, json_object_get_string(content));

    for (gsize i = 0; i < items_count(content); i++) {
        Json *block = item_at(content, i);
        const char *type = field_text(block, "type");
        if (streq(type, "tool_use"))
            read_call(state, block);
        else if (streq(type, "tool_result"))
            read_result(state, record, block);
        else if (from_user && streq(type, "text"))
            read_user_text(state, record, field_text(block, "text") ?: "");
    }
}

static void add_memory(TranscriptState *state, Json *file)
{
    if (field_text(file, "content"))
        transcript_add(
            state, NULL,
            line_new_file(SOURCE_MEMORY, field_text(file, "path"), field_text(file, "content")));
}

static void read_attachment(TranscriptState *state, Json *record)
{
    Json *attachment = field(record, "attachment");
    const char *type = field_text(attachment, "type");
    Json *folders = field(field(attachment, "snapshot"), "additionalWorkingDirectories");
    if (streq(type, "file")) {
        const char *text = field_text(field(field(attachment, "content"), "file"), "content");
        transcript_add(
            state, NULL,
            line_new_file(SOURCE_RETRIEVED_CHUNK, field_text(attachment, "filename"), text ?: ""));
    } else if (streq(type, "mcp_resource")) {
        g_autofree char *text = line_text_of_result(field(attachment, "content"));
        add_unhooked(state, record, line_new_input(SOURCE_MCP_RESPONSE, text));
    } else if (streq(type, "nested_memory")) {
        add_memory(state, field(attachment, "content"));
    } else if (streq(type, "queued_command") && field_text(attachment, "prompt")) {
        read_user_text(state, attachment, field_text(attachment, "prompt"));
    } else if (items_count(folders)) {
        json_put(transcript_add(state, NULL, line_new(LOG_START)), "folders",
                 json_object_get(folders));
    }

    for (gsize i = 0; streq(type, "instructions") && i < items_count(field(attachment, "files"));
         i++)
        add_memory(state, item_at(field(attachment, "files"), i));
}

static bool read_record(TranscriptState *state, Json *record)
{
    const char *type = field_text(record, "type");
    if (!is_one_of(type, "user assistant attachment"))
        return is_one_of(type, BOOKKEEPING);

    transcript_place(state, state->session ?: field_text(record, "sessionId"),
                     field_text(record, "cwd"), field_text(record, "timestamp"));
    bool was_subagent = state->is_subagent;
    state->is_subagent |= field_flag(record, "isSidechain");
    if (streq(type, "attachment"))
        read_attachment(state, record);
    else
        read_message(state, record, streq(type, "user"));
    state->is_subagent = was_subagent;
    return true;
}

static bool recognises(Json *record)
{
    const char *type = field_text(record, "type");
    return is_one_of(type, BOOKKEEPING) ||
           (type && field(record, "sessionId") && field(record, "uuid"));
}

const TranscriptFormat claude_code_transcripts = {
    .variable = "CLAUDE_CONFIG_DIR",
    .folder = ".claude",
    .patterns = (const char *const[]){"projects/*/*.jsonl", NULL},
    .subagents = "subagents/*.jsonl",
    .bulk = "{\"type\":\"api-request",
    .recognises = recognises,
    .read = read_record,
};
