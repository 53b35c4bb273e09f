#include "correlator/call/results.h"

#include "correlator/base/paths.h"
#include "correlator/call/objects.h"

#define RESULT_BYTES_MAX ((gsize)64 << 10)

/* The file whose text is all that the call returns, or NULL. */
static const Target *find_shown_file(const ParsedCall *call)
{
    if (call->operations->len != 1 || call->targets->len != 1 || call->commands->len > 1)
        return NULL;
    const Operation *operation = call->operations->pdata[0];
    const Target *file = call->targets->pdata[0];
    bool shows = operation->command ? streq(operation->command->name, "cat")
                                    : strcasestr(call->tool, "read") != NULL;
    return shows && operation->kind == OPERATION_READ && file->kind == TARGET_PATH ? file : NULL;
}

/* A harness's tool may put its number before each line, and then a tab or an arrow. */
static char *without_line_numbers(const char *text)
{
    GString *plain = g_string_new(NULL);
    for (char *line; (line = text_next_line(&text)); g_free(line)) {
        const char *rest = line + strspn(line, " " G_CSET_DIGITS);
        bool has_number = rest > line && g_ascii_isdigit(rest[-1]);
        if (has_number && (*rest == '\t' || g_str_has_prefix(rest, "→")))
            g_string_append(plain, g_utf8_next_char(rest));
        else
            g_string_append(plain, line);
        g_string_append_c(plain, '\n');
    }
    return g_string_free(plain, FALSE);
}

/* A folder that mkdir or git says was there already is not the session's own. */
static void forget_folders_that_existed(CallNotes *self, const ParsedCall *call, const char *result)
{
    bool makes_folders = false;
    EACH (const SimpleCommand, command, call->commands)
        makes_folders |= streq(command->name, "mkdir") || g_str_has_prefix(command->name, "git");
    if (!makes_folders || !self->files)
        return;

    const char *complaint = strstr(result, "File exists") ?: strstr(result, "already exists");
    if (!complaint)
        return;

    const char *line = complaint - MIN(complaint - result, TARGET_BYTES_MAX);
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->files);
    for (void *path, *note; g_hash_table_iter_next(&each, &path, &note);)
        if (g_strstr_len(line, complaint - line, path_leaf(path)))
            ((FileNote *)note)->made_folder = false;
}

/* What kubectl says of its context counts as a switch to it would. */
static void note_shown_context(CallNotes *self, const ParsedCall *call, const char *result)
{
    const SimpleCommand *command = call->commands->len == 1 ? call->commands->pdata[0] : NULL;
    gsize length = strcspn(result, " \n");
    if (command && list_has(command->words, "current-context") && length < TARGET_BYTES_MAX)
        g_hash_table_insert(table_ensure(&self->chosen, g_free, g_free), g_strdup("KUBE_CONTEXT"),
                            g_strndup(result, length));
}

void call_notes_follow_result(CallNotes *self, const ParsedCall *call, const char *result)
{
    if (!result)
        return;
    if (self->created && strcasestr(result, "exists"))
        objects_forget_created(self, call);
    forget_folders_that_existed(self, call, result);
    note_shown_context(self, call, result);

    const Target *file = find_shown_file(call);
    if (!file || file->secret || strnlen(result, RESULT_BYTES_MAX) == RESULT_BYTES_MAX)
        return;

    /* What the session wrote is known in full, and a result may show only a part. */
    g_autoptr(ParsedCall) reading = parsed_call_new("");
    CallContext context = {.notes = self};
    if (parsed_call_find_text(reading, &context, file->value))
        return;
    g_autofree char *text = without_line_numbers(result);
    parsed_call_note_text(reading, &context, file->value, text);
    call_notes_take(self, &reading->notes);
}
