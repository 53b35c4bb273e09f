/* Reads the words of a shell line: quotes, escapes, expansions and here-documents. */
#include "correlator/call/shell/syntax_private.h"

#define UNREAD_BYTES_KEPT 60

#define WORD_ENDS " \t\n;&|()<>"
#define SPECIAL_VARIABLES "@*#?$!-0123456789"

/* A word while it is being read. */
typedef struct {
    Parser *parser;
    GString *text;
    GArray *expansions;
    bool has_braces;
} WordDraft;

static void read_dollar(WordDraft *draft, bool quoted);

void parser_fail(Parser *self, const char *error)
{
    if (!self->line->error) {
        g_autofree char *rest = text_brief(self->at, UNREAD_BYTES_KEPT);
        self->line->error = error;
        self->line->unread = g_string_chunk_insert(self->line->names, rest);
    }
    self->at = "";
}

static void fail_by_quote(Parser *self)
{
    self->line->misquoted |= !self->line->error;
    parser_fail(self, "a quote or a backtick is not closed");
}

bool parser_descend(Parser *self)
{
    if (++self->depth > SHELL_NESTING_MAX)
        parser_fail(self, "it is nested too deeply");
    return !self->line->error;
}

void parser_count_part(Parser *self)
{
    if (++self->line->parts <= SHELL_PARTS_MAX)
        return;
    self->line->over_limit = true;
    parser_fail(self, "it has more than the limit of " G_STRINGIFY(SHELL_PARTS_MAX) " words");
}

ShellWord *parser_new_word(Parser *self)
{
    parser_count_part(self);
    ShellWord *word = g_new0(ShellWord, 1);
    word->text = g_strdup("");
    g_ptr_array_add(self->line->words, word);
    return word;
}

static WordDraft draft_new(Parser *parser)
{
    return (WordDraft){.parser = parser, .text = g_string_new(NULL)};
}

static ShellWord *draft_finish(WordDraft *draft, ShellWord *word)
{
    g_free(word->text);
    *word = (ShellWord){g_string_free(draft->text, FALSE), draft->expansions, draft->has_braces};
    return word;
}

static void add_expansion(WordDraft *draft, ShellExpansion expansion, const char *shown)
{
    expansion.start = draft->text->len;
    g_string_append(draft->text, shown);
    g_string_append(draft->text, expansion.variable ?: "");
    expansion.end = draft->text->len;

    if (!draft->expansions)
        draft->expansions = g_array_new(FALSE, FALSE, sizeof expansion);
    g_array_append_val(draft->expansions, expansion);
    draft->parser->line->compound = true;
    parser_count_part(draft->parser);
}

static void read_substitution(WordDraft *draft, ExpansionKind kind, bool quoted)
{
    Parser *parser = draft->parser;
    guint first = parser->line->commands->len;
    parser->at += strlen("$(");
    parser->read_commands(parser, ')');
    ShellRange commands = {first, parser->line->commands->len};
    add_expansion(draft, (ShellExpansion){kind, .commands = commands, .quoted = quoted},
                  SHELL_UNKNOWN_OUTPUT);
}

/* Between backticks one level of backslashes is taken off before the commands are read. */
static void read_backticks(WordDraft *draft, bool quoted)
{
    Parser *parser = draft->parser;
    g_autoptr(GString) inner = g_string_new(NULL);
    const char *at = parser->at + 1;
    for (; *at && *at != '`'; at++) {
        if (*at == '\\' && at[1] && strchr(quoted ? "$`\\\"" : "$`\\", at[1]))
            at++;
        g_string_append_c(inner, *at);
    }
    if (!*at) {
        fail_by_quote(parser);
        return;
    }

    guint first = parser->line->commands->len;
    parser->at = inner->str;
    parser->read_commands(parser, '\0');
    parser->at = parser->line->error ? "" : at + 1;
    parser->line->misquoted |=
        parser->line->error && quoted && !parser->line->over_limit && !strchr(inner->str, '(');
    ShellRange commands = {first, parser->line->commands->len};
    add_expansion(draft, (ShellExpansion){EXPANSION_OUTPUT, .commands = commands, .quoted = quoted},
                  SHELL_UNKNOWN_OUTPUT);
}

static void read_single_quotes(WordDraft *draft)
{
    Parser *parser = draft->parser;
    const char *end = strchr(parser->at + 1, '\'');
    if (!end) {
        fail_by_quote(parser);
        return;
    }
    g_string_append_len(draft->text, parser->at + 1, end - parser->at - 1);
    parser->at = end + 1;
}

/* Reads the escape after a backslash in $'…', and returns what follows it. */
static const char *read_c_escape(const char *at, GString *out)
{
    static const char letters[] = "abefnrtv";
    static const char meanings[] = "\a\b\033\f\n\r\t\v";
    if (strchr(letters, *at)) {
        g_string_append_c(out, meanings[strchr(letters, *at) - letters]);
        return at + 1;
    }

    bool octal = *at >= '0' && *at <= '7';
    if (!octal && !strchr("xuU", *at)) {
        g_string_append_c(out, *at);
        return at + 1;
    }

    int base = octal ? 8 : 16;
    int digits = 3;
    if (!octal)
        digits = *at == 'x' ? 2 : 4 + 4 * (*at == 'U');
    gunichar code = 0;
    for (at += !octal; digits > 0 && (guint)g_ascii_xdigit_value(*at) < (guint)base; digits--)
        code = code * base + g_ascii_xdigit_value(*at++);
    if (code && g_unichar_validate(code))
        g_string_append_unichar(out, code);
    return at;
}

static void read_c_quotes(WordDraft *draft)
{
    Parser *parser = draft->parser;
    const char *at = parser->at + strlen("$'");
    while (*at && *at != '\'') {
        if (*at == '\\' && at[1])
            at = read_c_escape(at + 1, draft->text);
        else
            g_string_append_c(draft->text, *at++);
    }
    parser->at = at + (*at != '\0');
    if (!*at)
        fail_by_quote(parser);
}

/* Reads text in which only $, ` and \ are special, up to `closer` or to the end. */
static void read_expanding_text(WordDraft *draft, char closer)
{
    Parser *parser = draft->parser;
    while (*parser->at && *parser->at != closer) {
        const char *at = parser->at;
        if (*at == '$') {
            read_dollar(draft, true);
        } else if (*at == '`') {
            read_backticks(draft, closer == '"');
        } else if (*at == '\\' && at[1] && (at[1] == closer || strchr("$`\\\n", at[1]))) {
            if (at[1] != '\n')
                g_string_append_c(draft->text, at[1]);
            parser->at += 2;
        } else {
            g_string_append_c(draft->text, *parser->at++);
        }
    }
}

static void read_double_quotes(WordDraft *draft)
{
    Parser *parser = draft->parser;
    parser->at++;
    read_expanding_text(draft, '"');
    if (*parser->at)
        parser->at++;
    else
        fail_by_quote(parser);
}

/* Reads one character, or one quoted or expanded part. */
static void read_part(WordDraft *draft, bool in_quotes)
{
    Parser *parser = draft->parser;
    const char *at = parser->at;
    if (*at == '\'' && !in_quotes) {
        read_single_quotes(draft);
    } else if (*at == '"') {
        read_double_quotes(draft);
    } else if (*at == '`') {
        read_backticks(draft, false);
    } else if (*at == '$') {
        read_dollar(draft, in_quotes);
    } else if (*at == '\\' && at[1]) {
        if (at[1] != '\n')
            g_string_append_c(draft->text, at[1]);
        parser->at += 2;
    } else {
        draft->has_braces |= *at == '{';
        g_string_append_c(draft->text, *parser->at++);
    }
}

/* Reads from just after `opener` to just after the `closer` that matches it. */
static ShellWord *read_bracketed(Parser *parser, char opener, char closer, bool in_quotes)
{
    WordDraft inner = draft_new(parser);
    parser_descend(parser);
    for (int open = 0; *parser->at && (open > 0 || *parser->at != closer);) {
        open += (*parser->at == opener) - (*parser->at == closer);
        read_part(&inner, in_quotes);
    }
    parser->depth--;

    if (*parser->at)
        parser->at++;
    else
        parser_fail(parser, "a bracket is not closed");
    return draft_finish(&inner, parser_new_word(parser));
}

bool opens_arithmetic(const char *text)
{
    if (!g_str_has_prefix(text, "(("))
        return false;
    const char *at = text + 2;
    for (int open = 1; *at && open > 0; at++)
        open += (*at == '(') - (*at == ')');
    return *at == ')';
}

/* Single quotes hide nothing in arithmetic: Bash runs the commands between them too. */
void parser_read_arithmetic(Parser *self)
{
    self->at++;
    read_bracketed(self, '(', ')', true);
}

static const char *read_variable_name(Parser *parser)
{
    const char *start = parser->at;
    if (*start && strchr(SPECIAL_VARIABLES, *start))
        parser->at++;
    else
        while (g_ascii_isalnum(*parser->at) || *parser->at == '_')
            parser->at++;
    return g_string_chunk_insert_len(parser->line->names, start, parser->at - start);
}

static void read_braced_variable(WordDraft *draft, bool quoted)
{
    Parser *parser = draft->parser;
    parser->at += strlen("${");
    if (*parser->at && strchr(" \t\n|", *parser->at)) {
        parser_fail(parser, "it runs commands in ${ }");
        return;
    }

    ShellExpansion expansion = {EXPANSION_VARIABLE, .quoted = quoted};
    guint first = parser->line->commands->len;
    expansion.variable = read_variable_name(parser);
    const ShellWord *rest = read_bracketed(parser, '\0', '}', quoted);
    expansion.commands = (ShellRange){first, parser->line->commands->len};

    const char *sign = rest->text + (*rest->text == ':');
    if (*sign == '-' || *sign == '=')
        expansion.fallback = sign + 1;
    else if (*sign && *sign != '?' && !is_one_of(sign, "[@] [*]"))
        expansion.kind = EXPANSION_DERIVED;
    add_expansion(draft, expansion, "$");
}

static void read_dollar(WordDraft *draft, bool quoted)
{
    Parser *parser = draft->parser;
    char next = parser->at[1];
    if (opens_arithmetic(parser->at + 1)) {
        parser->at++;
        parser_read_arithmetic(parser);
        add_expansion(draft, (ShellExpansion){EXPANSION_OTHER}, "0");
    } else if (next == '(') {
        read_substitution(draft, EXPANSION_OUTPUT, quoted);
    } else if (next == '{') {
        read_braced_variable(draft, quoted);
    } else if (next == '\'' && !quoted) {
        read_c_quotes(draft);
    } else if (next == '"' && !quoted) {
        parser->at++;
    } else if (g_ascii_isalpha(next) || next == '_' || (next && strchr(SPECIAL_VARIABLES, next))) {
        parser->at++;
        const char *name = read_variable_name(parser);
        add_expansion(
            draft, (ShellExpansion){EXPANSION_VARIABLE, .variable = name, .quoted = quoted}, "$");
    } else {
        g_string_append_c(draft->text, *parser->at++);
    }
}

/*
 * Whether a path has a folder such as app/(shop)/page.tsx, unquoted. Bash refuses the line and zsh
 * takes it for a pattern, so nothing runs that the path's letters do not show.
 */
static bool is_folder_in_parentheses(const char *at)
{
    gsize name = strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.\\");
    return name > 0 && strchr("/\\", at[-1]) && g_str_has_prefix(at + 1 + name, ")/");
}

/* An array's values in NAME=(a b), or an extended pattern such as !(a|b). */
static void read_parentheses(WordDraft *draft)
{
    Parser *parser = draft->parser;
    bool array = draft->text->str[draft->text->len - 1] == '=';
    parser->at++;
    parser_descend(parser);
    for (int open = 0; *parser->at && (open > 0 || *parser->at != ')');) {
        if (array && *parser->at == '#' && g_ascii_isspace(parser->at[-1])) {
            parser->at = strchrnul(parser->at, '\n');
        } else if (strchr("<>", *parser->at) && parser->at[1] == '(') {
            read_substitution(draft, EXPANSION_PIPE, false);
        } else {
            open += (*parser->at == '(') - (*parser->at == ')');
            read_part(draft, false);
        }
    }
    parser->depth--;

    if (*parser->at)
        parser->at++;
    else
        parser_fail(parser, "a bracket is not closed");
}

ShellWord *parser_read_word(Parser *self)
{
    WordDraft draft = draft_new(self);
    for (const char *start = self->at; *self->at;) {
        const char *at = self->at;
        if (strchr("<>", *at) && at[1] == '(')
            read_substitution(&draft, *at == '<' ? EXPANSION_PIPE : EXPANSION_OTHER, false);
        else if (*at == '(' && at > start && draft.text->len &&
                 (strchr("=?*+@!", at[-1]) || is_folder_in_parentheses(at)))
            read_parentheses(&draft);
        else if (strchr(WORD_ENDS, *at))
            break;
        else
            read_part(&draft, false);
    }
    return draft_finish(&draft, parser_new_word(self));
}

static bool is_delimiter(const PendingDocument *document, const char *line, const char *end)
{
    gsize length = strlen(document->delimiter);
    return (gsize)(end - line) == length && strncmp(line, document->delimiter, length) == 0;
}

/* As in Bash, a body that lacks its delimiter runs to the end of the text. */
static char *read_body(Parser *self, const PendingDocument *document)
{
    GString *body = g_string_new(NULL);
    while (*self->at) {
        const char *line = self->at + (document->strips_tabs ? strspn(self->at, "\t") : 0);
        const char *end = strchrnul(line, '\n');
        self->at = end + (*end != '\0');
        if (is_delimiter(document, line, end))
            break;

        /* Inside $( ), Bash also ends a body at its delimiter if the closing bracket follows. */
        const char *bracket = memchr(line, ')', end - line);
        if (self->subshell && bracket && is_delimiter(document, line, bracket)) {
            self->at = bracket;
            break;
        }

        /* Bash joins continued lines before it looks for the delimiter. */
        gsize begun = end - line - 1;
        if (document->expands && end > line + 1 && end[-1] == '\\' &&
            strncmp(line, document->delimiter, begun) == 0)
            parser_fail(self, "the end of a here-document is split over lines");
        g_string_append_len(body, line, end - line);
        g_string_append_c(body, '\n');
    }
    return g_string_free(body, FALSE);
}

void parser_read_documents(Parser *self)
{
    if (self->documents->len == 0)
        return;
    g_autoptr(GArray) pending = self->documents;
    self->documents = g_array_new(FALSE, FALSE, sizeof(PendingDocument));

    for (guint i = 0; i < pending->len; i++) {
        const PendingDocument *document = &g_array_index(pending, PendingDocument, i);
        g_autofree char *body = read_body(self, document);
        if (!document->expands) {
            set_text(&document->body->text, body);
            continue;
        }

        const char *rest = self->at;
        WordDraft draft = draft_new(self);
        self->at = body;
        read_expanding_text(&draft, '\0');
        draft_finish(&draft, document->body);
        self->at = self->line->error ? "" : rest;
    }
}
