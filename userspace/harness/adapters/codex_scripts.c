#include "userspace/harness/adapters/codex_scripts.h"

#include "correlator/base/json_limit.h"
#include "userspace/harness/lines.h"

#define NESTED_ID_PREFIX "exec-"
#define SCRIPT_ERROR "Script error:"
#define RESULTS_COMPARED_MAX 16
#define BOOKKEEPING_MEMBERS "chunk_id status type"

/* What the state's notes keep of the latest script. */
#define SOURCE_NOTE "script"
#define RESULTS_NOTE "script results"
#define LAST_CALL_NOTE "script's last call"

static char *key_of_script(Json *item)
{
    return g_strconcat("script ", field_text(item, "call_id"), NULL);
}

/* `wait` returns more of the output of a script that is still running. */
bool codex_scripts_read_call(TranscriptState *state, Json *item)
{
    const char *name = field_text(item, "name");
    bool starts = streq(name, "exec") && field(item, "input");
    bool is_built_in = streq(field_text(item, "namespace") ?: "functions", "functions");
    if (!is_built_in || !(starts || streq(name, "wait")))
        return false;

    g_hash_table_add(state->seen, key_of_script(item));
    if (starts) {
        json_put_copy(state->notes, SOURCE_NOTE, item, "input");
        json_object_object_del(state->notes, RESULTS_NOTE);
        json_object_object_del(state->notes, LAST_CALL_NOTE);
    }
    return true;
}

static void add_call(TranscriptState *state, const char *id, const char *tool, Json *arguments,
                     const char *result)
{
    transcript_add(state, NULL, line_new_action(id, tool, arguments));
    Json *line = transcript_add_result(state, id, result);
    json_push(json_ensure_array(state->notes, RESULTS_NOTE), json_object_get(field(line, "text")));
    json_put_text(state->notes, LAST_CALL_NOTE, id);
}

/* The item has the shell's whole argv, which ends with the model's line. */
static void add_command(TranscriptState *state, const char *id, Json *item)
{
    Json *words = field(item, "command");
    const char *cwd = field_text(item, "cwd") ?: "";
    g_autofree char *folder = *cwd == '/' ? g_strdup(cwd) : g_filename_from_uri(cwd, NULL, NULL);
    g_autoptr(Json) arguments = json_object_new_object();
    json_put(arguments, "cmd", json_object_get(item_at(words, items_count(words) - 1)));
    if (folder && g_utf8_validate(folder, -1, NULL))
        json_put_text(arguments, "workdir", folder);
    add_call(state, id, "exec_command", arguments, field_text(item, "aggregated_output") ?: "");
}

static void append_change(GString *patch, const char *path, Json *change)
{
    const char *type = field_text(change, "type");
    if (streq(type, "delete")) {
        g_string_append_printf(patch, "*** Delete File: %s\n", path);
    } else if (streq(type, "add")) {
        g_string_append_printf(patch, "*** Add File: %s\n", path);
        for (const char *text = field_text(change, "content") ?: ""; *text;) {
            g_autofree char *line = text_next_line(&text);
            g_string_append_printf(patch, "+%s\n", line);
        }
    } else {
        g_string_append_printf(patch, "*** Update File: %s\n", path);
        if (field_text(change, "move_path"))
            g_string_append_printf(patch, "*** Move to: %s\n", field_text(change, "move_path"));
        g_string_append_printf(patch, "%s\n", field_text(change, "unified_diff") ?: "");
    }
}

/* The item has each file's change, from which the patch is put together again. */
static void add_patch(TranscriptState *state, const char *id, Json *item)
{
    Json *changes = field(item, "changes");
    if (!json_object_is_type(changes, json_type_object))
        return;

    g_autoptr(GString) patch = g_string_new("*** Begin Patch\n");
    json_object_object_foreach (changes, path, change)
        append_change(patch, path, change);
    g_string_append(patch, "*** End Patch");
    g_autoptr(Json) arguments = json_object_new_object();
    json_put_text(arguments, "command", patch->str);
    add_call(state, id, "apply_patch", arguments, "");
}

static void add_mcp_call(TranscriptState *state, const char *id, Json *item)
{
    g_autofree char *tool = g_strjoin("__", "mcp", field_text(item, "server") ?: "",
                                      field_text(item, "tool") ?: "", NULL);
    g_autofree char *text = line_text_of_data(field(item, "result") ?: field(item, "error"));
    add_call(state, id, tool, field(item, "arguments"), text);
}

void codex_scripts_read_nested_call(TranscriptState *state, Json *item)
{
    const char *id = field_text(item, "id");
    const char *type = field_text(item, "type");
    if (!id || !g_str_has_prefix(id, NESTED_ID_PREFIX))
        return;

    if (streq(type, "CommandExecution"))
        add_command(state, id, item);
    else if (streq(type, "FileChange"))
        add_patch(state, id, item);
    else if (streq(type, "McpToolCall"))
        add_mcp_call(state, id, item);
}

/* Picks from a script's output the lines that are neither in its source nor in a call's result. */
typedef struct {
    Json *notes;
    GHashTable *known; /* those lines; it is filled only when first needed */
    GString *news;
} Sieve;

static void add_pieces(GHashTable *set, const char *text, const char *separators)
{
    for (gsize length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, separators);
        g_hash_table_add(set, g_strndup(text, length));
    }
}

/* Most scripts print each result as it is, which is quick to see. */
static bool is_a_result(const Sieve *self, const char *text)
{
    Json *results = field(self->notes, RESULTS_NOTE);
    for (gsize i = 0; i < MIN(items_count(results), RESULTS_COMPARED_MAX); i++)
        if (streq(text, json_object_get_string(item_at(results, i))))
            return true;
    return !*text;
}

static void sift_text(Sieve *self, const char *text)
{
    if (is_a_result(self, text))
        return;

    Json *results = field(self->notes, RESULTS_NOTE);
    if (!self->known) {
        self->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        add_pieces(self->known, field_text(self->notes, SOURCE_NOTE) ?: "", "\"'`\n");
        for (gsize i = 0; i < items_count(results); i++)
            add_pieces(self->known, json_object_get_string(item_at(results, i)) ?: "", "\n");
    }
    while (*text) {
        g_autofree char *line = text_next_line(&text);
        if (!g_hash_table_contains(self->known, line))
            g_string_append_printf(self->news, "%s\n", line);
    }
}

static void sift_value(Sieve *self, Json *value)
{
    if (json_object_is_type(value, json_type_string))
        sift_text(self, json_object_get_string(value));
    for (gsize i = 0; i < items_count(value); i++)
        sift_value(self, item_at(value, i));
    if (!json_object_is_type(value, json_type_object) ||
        streq(field_text(value, "status"), "rejected"))
        return;

    json_object_object_foreach (value, name, member)
        if (!is_one_of(name, BOOKKEEPING_MEMBERS))
            sift_value(self, member);
}

/*
 * A failure is left out, as an error and as a rejected promise. It may quote Sidelight's own
 * refusal, and the call's target would then seem to come from untrusted text.
 */
static void sift_part(Sieve *self, const char *text)
{
    if (g_str_has_prefix(text, SCRIPT_ERROR) || is_a_result(self, text))
        return;

    /* A script may print a whole result, whose text is then quoted as JSON. */
    bool may_be_result = *text == '{' || *text == '[';
    g_autofree char *wrapped = may_be_result ? g_strdup_printf("{\"value\":%s}", text) : NULL;
    g_autoptr(Json) printed = wrapped ? object_parse_limited(wrapped, strlen(wrapped), NULL) : NULL;
    if (printed)
        sift_value(self, printed);
    else
        sift_text(self, text);
}

/*
 * The first output of a slow command, and what write_stdin returns, are in no call's result. The
 * first part of the output is Codex's own heading.
 */
bool codex_scripts_read_output(TranscriptState *state, Json *item)
{
    g_autofree char *key = key_of_script(item);
    if (!g_hash_table_remove(state->seen, key))
        return false;

    g_autoptr(GString) news = g_string_new(NULL);
    Sieve sieve = {state->notes, NULL, news};
    Json *parts = field(item, "output");
    if (field_text(item, "output"))
        sift_part(&sieve, field_text(item, "output"));
    for (gsize i = 1; i < items_count(parts); i++)
        sift_part(&sieve, field_text(item_at(parts, i), "text") ?: "");
    g_clear_pointer(&sieve.known, g_hash_table_unref);
    json_object_object_del(state->notes, RESULTS_NOTE);
    if (!*g_strstrip(news->str))
        return true;

    Json *line = line_new_input(SOURCE_TOOL_OUTPUT, news->str);
    json_put_copy(line, "action", state->notes, LAST_CALL_NOTE);
    json_put_flag(line, UNHOOKED, true);
    g_autofree char *id = g_strconcat(SCRIPT_OUTPUT_ID, field_text(item, "call_id"), NULL);
    transcript_add(state, id, line);
    return true;
}
