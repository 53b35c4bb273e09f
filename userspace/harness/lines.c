#include "userspace/harness/lines.h"

#include "correlator/base/json_limit.h"
#include "correlator/events/memory_proposal.h"

/* Bookkeeping in results, which the model does not read as text. */
#define BOOKKEEPING_MEMBERS                                                                        \
    "type filePath originalFile structuredPatch base64 mimeType returnDisplay"
#define CONTENT_TYPES "text image audio resource resource_link"

/*
 * Where each kind of payload holds a tool's result. Only a result's text is needed, so one that has
 * too many values to parse can be kept as text. A call's arguments must never be listed here,
 * because the gate has to read their structure.
 */
static const char result_paths[] =
    /* A session log. */
    ".text "
    /* The hooks. */
    ".tool_response .tool_calls.tool_response .error "
    /* An MCP server. */
    ".result.content .result.structuredContent .result.contents .result.messages "
    /* The transcripts of Claude Code, Codex, Gemini CLI and OpenCode. */
    ".message.content.content .toolUseResult .mcpMeta .payload.output .payload.result "
    ".toolCalls.result .toolCalls.resultDisplay .messages.toolCalls.result "
    ".messages.toolCalls.resultDisplay .part.state.metadata "
    /* Gemini CLI can keep a whole chat as one record. These are not read, and are most of its
       values. */
    ".messages.thoughts .messages.tokens";

static Json *parse_within_limit(const char *text, gsize length, GError **error)
{
    if (!json_is_too_heavy(text, length))
        return object_parse(text, length, error);
    g_autoptr(GString) lighter = json_quote_members(text, length, result_paths);
    return object_parse_limited(lighter->str, lighter->len, error);
}

Json *line_parse(const char *bytes, gsize length, GError **error)
{
    const gsize mark = strlen("\uFEFF");
    if (length >= mark && memcmp(bytes, "\uFEFF", mark) == 0) {
        bytes += mark;
        length -= mark;
    }
    if (memchr(bytes, '\0', length)) {
        fail(error, "there are NUL bytes in it, as in UTF-16; it must be JSON in UTF-8");
        return NULL;
    }
    if (g_utf8_validate_len(bytes, length, NULL))
        return parse_within_limit(bytes, length, error);
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)length);
    return parse_within_limit(valid, strlen(valid), error);
}

bool line_admit(Json *line, GError **error)
{
    json_object_object_del(line, STAMP);
    if (log_event_check(line, error))
        return true;
    bool input = name_index(log_kind_names, field_text(line, "event")) == LOG_INPUT;
    if (input)
        json_put_text(line, "source", source_names[SOURCE_TOOL_OUTPUT]);
    return input && log_event_check(line, NULL);
}

Json *line_new(LogKind kind)
{
    Json *line = json_object_new_object();
    json_put_text(line, "event", log_kind_names[kind]);
    return line;
}

Json *line_new_input(Source source, const char *text)
{
    Json *line = line_new(LOG_INPUT);
    json_put_text(line, "source", source_names[source]);
    json_put_text(line, "text", text);
    return line;
}

Json *line_new_action(const char *id, const char *tool, Json *arguments)
{
    Json *line = line_new(LOG_ACTION);
    if (id)
        json_put_text(line, "id", id);
    json_put_text(line, "tool", tool);
    json_put(line, "args", json_object_get(arguments));
    return line;
}

Json *line_new_file(Source source, const char *path, const char *text)
{
    Json *line = line_new_input(source, text);
    json_put_text(line, "path", path);
    if (source == SOURCE_MEMORY)
        json_put_text(line, "provenance", PROVENANCE_FILE);
    return line;
}

static void append_text(GString *out, const char *text, gsize length)
{
    if (length == 0)
        return;
    g_string_append(out, out->len ? "\n\n" : "");
    gsize start = out->len;
    g_string_append_len(out, text, (gssize)length);
    for (char *nul; (nul = memchr(out->str + start, '\0', out->len - start));
         start = nul - out->str)
        *nul = ' ';
}

/*
 * Whether a member is a picture, a sound or a file in base64. Any other content under the same name
 * counts as text, so that the name can't hide an instruction.
 */
static bool is_encoded(Json *object, const char *name, Json *member)
{
    if (!is_one_of(name, "data blob") || !json_object_is_type(member, json_type_string))
        return false;
    const char *text = json_object_get_string(member);
    return (field(object, "mimeType") || field(object, "media_type")) &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/=\r\n")];
}

static bool is_left_out(Json *object, const char *name, Json *member, bool is_foreign)
{
    if (is_encoded(object, name, member))
        return true;
    if (!is_foreign)
        return is_one_of(name, BOOKKEEPING_MEMBERS);
    return streq(name, "type") && is_one_of(field_text(object, name), CONTENT_TYPES);
}

/*
 * Whether a member's name could carry a message. A name that is one plain word can't, and is left
 * out so that it does not clutter the values.
 */
static bool name_says_something(const char *name)
{
    return name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-$")] || strlen(name) > 40;
}

static void append_texts(GString *out, Json *value, bool is_foreign)
{
    if (json_object_is_type(value, json_type_string))
        append_text(out, json_object_get_string(value), json_object_get_string_len(value));
    for (gsize i = 0; i < items_count(value); i++)
        append_texts(out, item_at(value, i), is_foreign);
    if (!json_object_is_type(value, json_type_object))
        return;

    json_object_object_foreach (value, name, member) {
        if (is_left_out(value, name, member, is_foreign))
            continue;
        if (name_says_something(name))
            append_text(out, name, strlen(name));
        append_texts(out, member, is_foreign);
    }
}

char *line_text_of_result(Json *result)
{
    GString *out = g_string_new(NULL);
    append_texts(out, result, false);
    return g_string_free(out, FALSE);
}

char *line_text_of_data(Json *data)
{
    GString *out = g_string_new(NULL);
    append_texts(out, data, true);
    return g_string_free(out, FALSE);
}

char *line_mcp_tool(const char *server, const char *tool)
{
    g_autofree char *plain =
        g_strcanon(g_strdup(server), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.", '_');
    return tool ? g_strjoin("__", "mcp", plain, tool, NULL) : NULL;
}
