#include "correlator/call/tools/edits.h"

#include "correlator/call/tools/arguments.h"

#define WHOLE_FILE_TOOLS "Write write write_file create"
#define EDITS_FOLLOWED 64

static void note_authored(ParsedCall *call, const char *path)
{
    FileNote *note = parsed_call_note_file(call, path);
    note->made_file = note->authored = true;
}

/* The text after the edits among the arguments, or NULL if they can't be followed. */
static char *apply_edits(const char *before, const GPtrArray *arguments)
{
    g_autoptr(GString) text = g_string_new(before);
    const char *old = NULL;
    const char *new = NULL;
    guint applied = 0;
    EACH (const Argument, argument, arguments) {
        if (g_str_has_prefix(argument->key, "old"))
            old = argument->text;
        else if (g_str_has_prefix(argument->key, "new"))
            new = argument->text;
        if (!old || !new)
            continue;

        if (++applied > EDITS_FOLLOWED || !g_string_replace(text, old, new, 1))
            return NULL;
        old = new = NULL;
    }

    /* An empty argument is not listed, so old text without new text is removed. */
    if (old)
        applied += g_string_replace(text, old, "", 1);
    return applied ? g_strdup(text->str) : NULL;
}

void edits_note_write(ParsedCall *call, const CallContext *context, const GPtrArray *arguments,
                      const Operation *write)
{
    const char *path = ((const Target *)write->targets->pdata[0])->value;
    const char *before = parsed_call_find_text(call, context, path);
    const char *content = NULL;
    EACH (const Argument, argument, arguments)
        if (is_one_of(argument->key, "content contents file_text"))
            content = argument->text;
    if (is_one_of(call->tool, WHOLE_FILE_TOOLS))
        note_authored(call, path);

    g_autofree char *edited = before && !content ? apply_edits(before, arguments) : NULL;
    parsed_call_note_text(call, context, path, content ?: edited);
}

/* The lines that a patch adds, from the end of a file's header up to the next header. */
static char *added_lines(const char *at)
{
    GString *text = g_string_new(NULL);
    for (; *at && !g_str_has_prefix(at, "\n*** "); at = strchrnul(at + 1, '\n'))
        if (at[1] == '+')
            g_string_append_c(g_string_append_len(text, at + 2, (gssize)strcspn(at + 2, "\n")),
                              '\n');
    return g_string_free(text, FALSE);
}

void edits_read_patch(ParsedCall *call, const CallContext *context, const char *patch)
{
    for (const char *at = patch; (at = strstr(at, "\n*** ")); at++) {
        g_autofree char *line = g_strndup(at + 1, strcspn(at + 1, "\r\n"));
        const char *name = strstr(line, ": ");
        OperationKind kind =
            g_str_has_prefix(line, "*** Delete") ? OPERATION_DELETE : OPERATION_WRITE;
        const Operation *operation =
            name ? parsed_call_add_file_operation(call, context, kind, NULL, name + 2) : NULL;
        if (!operation)
            continue;

        const char *path = ((const Target *)operation->targets->pdata[0])->value;
        bool adds = g_str_has_prefix(line, "*** Add");
        g_autofree char *text = adds ? added_lines(strchrnul(at + 1, '\n')) : NULL;
        if (adds)
            note_authored(call, path);
        parsed_call_note_text(call, context, path, text);
    }
}
