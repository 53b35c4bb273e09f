/* TOML is edited as text, statement by statement, so that its comments and layout stay. */
#include "userspace/harness/settings/settings.h"

#define BLOCK_BEGINS "# Added by sidelight setup\n"
#define BLOCK_ENDS "# End of what sidelight setup added\n"
#define OWN_SWITCH "hooks = true # added by sidelight setup\n"
#define KEY "(?:[\\w-]+|\"[^\"]*\"|'[^']*')"
#define DOTTED_KEY "\\s*(" KEY "(?:\\s*\\.\\s*" KEY ")*)\\s*"
#define SCALAR "(?:true|false|[+-]?(?:inf|nan|\\d[\\w:.+ -]*))\\s*(?:#.*)?$"

/* Just past the string that begins at `at`, or NULL if it has no end. */
static const char *string_end(const char *at)
{
    gsize width = at[1] == *at && at[2] == *at ? 3 : 1;
    for (const char *end = at + width; *end && (width == 3 || *end != '\n'); end++) {
        if (*at == '"' && *end == '\\' && end[1])
            end++;
        else if (strncmp(end, at, width) == 0 && (width == 1 || end[width] != *at))
            return end + width;
    }
    return NULL;
}

/* Just past the line, or the lines, of the statement that begins at `at`; NULL if it has no end. */
static const char *statement_end(const char *at)
{
    int depth = 0;
    while (at && *at && (*at != '\n' || depth > 0)) {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (*at == '"' || *at == '\'')
            at = string_end(at);
        else if (*at == '#')
            at += strcspn(at, "\n");
        else
            at++;
    }
    return at && depth == 0 ? at + (*at == '\n') : NULL;
}

/* The key that `pattern` captures, without its quotes and spaces; NULL if it does not match. */
static char *key_in(const char *statement, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, statement, 0, &match))
        return NULL;
    g_autofree char *key = g_match_info_fetch(match, 1);
    g_auto(GStrv) parts = g_strsplit_set(key, "\"' \t", -1);
    return g_strjoinv("", parts);
}

typedef struct {
    GString *kept;
    char *table;
    gssize features; /* where that table's first statement goes, or -1 */
    bool switched_on;
} Edit;

/* Returns what is wrong with the statement, or NULL. */
static const char *take_statement(Edit *edit, const char *statement, const HookSyntax *syntax,
                                  bool adding)
{
    g_autofree char *table = key_in(statement, "\\s*\\[\\[?" DOTTED_KEY "\\]\\]?\\s*(?:#.*)?$");
    g_autofree char *key = key_in(statement, DOTTED_KEY "=\\s*(?:[\"'\\[{]|" SCALAR ")");
    g_autofree char *path =
        key ? g_strconcat(edit->table, *edit->table ? "." : "", key, NULL) : NULL;
    if (!table && !key && !strchr("#", statement[strspn(statement, " \t\r\n")]))
        return "this is not TOML";
    g_string_append(edit->kept, statement);
    if (table)
        set_text(&edit->table, table);
    if (streq(table, "features"))
        edit->features = (gssize)edit->kept->len;
    if (!path || !adding)
        return NULL;
    edit->switched_on |= streq(path, "features.hooks");
    if (streq(path, "features.hooks"))
        return g_regex_match_simple("=\\s*true", statement, 0, 0) ? NULL : "this turns hooks off";
    bool closes = is_one_of(path, "hooks features") ||
                  (!*edit->table && g_str_has_prefix(path, "features.")) ||
                  (g_str_has_prefix(path, "hooks.") &&
                   g_strv_contains(syntax->events, path + strlen("hooks.")));
    return closes ? "nothing can be added to a table in this form; write it under a [header]"
                  : NULL;
}

static void add_block(Edit *edit, const HookSyntax *syntax, Hooking hooking)
{
    GString *out = edit->kept;
    if (out->len && out->str[out->len - 1] != '\n') {
        edit->features += edit->features == (gssize)out->len;
        g_string_append_c(out, '\n');
    }
    if (!edit->switched_on && edit->features >= 0)
        g_string_insert(out, edit->features, OWN_SWITCH);
    g_string_append(out, BLOCK_BEGINS);
    if (!edit->switched_on && edit->features < 0)
        g_string_append(out, "[features]\nhooks = true\n");
    g_autoptr(Json) command = json_object_new_string(hooking.command);
    for (const char *const *event = syntax->events; *event; event++)
        g_string_append_printf(
            out,
            "[[hooks.%s]]\n[[hooks.%s.hooks]]\ntype = \"command\"\ncommand = %s\ntimeout = %d\n%s",
            *event, *event, object_text(command), HOOK_SECONDS * syntax->ticks_a_second,
            hooking.blocking && is_one_of(*event, syntax->failing_events)
                ? "onFailure = \"block\"\n"
                : "");
    g_string_append(out, BLOCK_ENDS);
}

static bool marks(const char *statement, const char *mark)
{
    return strncmp(statement, mark, strlen(mark) - 1) == 0;
}

char *settings_in_toml(const char *text, const HookSyntax *syntax, Hooking hooking, GError **error)
{
    gsize mark = g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    Edit edit = {g_string_new_len(text, (gssize)mark), g_strdup(""), -1};
    const char *problem = NULL;
    bool own = false;
    const char *at = text + mark;
    for (const char *end; *at && !problem; at = problem ? at : end) {
        end = statement_end(at);
        g_autofree char *statement = end ? g_strndup(at, end - at) : NULL;
        own |= end && marks(statement, BLOCK_BEGINS);
        if (!end)
            problem = "a string or a bracket is not closed";
        else if (!own && !marks(statement, OWN_SWITCH))
            problem = take_statement(&edit, statement, syntax, hooking.command != NULL);
        own &= end && !marks(statement, BLOCK_ENDS);
    }
    guint line = 1;
    for (const char *each = text; each < at; each++)
        line += *each == '\n';
    if (problem || own)
        fail(error, "line %u: %s", line,
             problem ?: "the mark that ends Sidelight's part is missing");
    else if (hooking.command)
        add_block(&edit, syntax, hooking);
    g_free(edit.table);
    return g_string_free(edit.kept, problem || own);
}
