#include "correlator/call/shell.h"

#define VARIABLE_BYTES_MAX 4096
#define RESERVED "if then else elif fi do done while until esac ! { } function"

typedef struct {
    ShellCommand *command;
    char *delimiter;
} Document;

typedef struct {
    const char *at;
    ShellLine *line;
    GHashTable *variables;
    GArray *documents; /* those whose bodies start on the next line */
    int depth;
    gsize expanded; /* bytes that variables may still add */
} Parser;

static void parse_list(Parser *parser, char closer, ShellCommand *outer);

static ShellCommand *command_new(void)
{
    ShellCommand *command = g_new0(ShellCommand, 1);
    command->words = g_ptr_array_new_with_free_func(g_free);
    command->reads = g_ptr_array_new_with_free_func(g_free);
    command->writes = g_ptr_array_new_with_free_func(g_free);
    return command;
}

static void command_free(void *data)
{
    ShellCommand *command = data;
    g_ptr_array_unref(command->words);
    g_ptr_array_unref(command->reads);
    g_ptr_array_unref(command->writes);
    g_free(command->document);
    g_free(command);
}

static gsize name_length(const char *text)
{
    gsize length = 0;
    while (g_ascii_isalpha(text[length]) || text[length] == '_' ||
           (length && g_ascii_isdigit(text[length])))
        length++;
    return length;
}

static void give_up(Parser *parser)
{
    parser->line->too_big = true;
    parser->at += strlen(parser->at);
}

static void read_substitution(Parser *parser, char closer, ShellCommand *command, GString *word)
{
    parser->line->compound = command->computed = true;
    parse_list(parser, closer, command);
    g_string_append(word, "$()");
}

static void read_dollar(Parser *parser, ShellCommand *command, GString *word)
{
    const char *start = parser->at++;
    if (g_str_has_prefix(start, "$((")) {
        const char *end = strstr(start, "))");
        parser->at = end ? end + 2 : start + strlen(start);
        return;
    }
    if (*parser->at == '(') {
        parser->at++;
        read_substitution(parser, ')', command, word);
        return;
    }
    bool braced = *parser->at == '{';
    gsize length = name_length(parser->at + braced);
    g_autofree char *name = g_strndup(parser->at + braced, length);
    parser->at += braced + length;
    bool plain = !braced || *parser->at == '}';
    parser->at += braced && plain;
    const char *value = plain ? g_hash_table_lookup(parser->variables, name) : NULL;
    if (value && strlen(value) <= parser->expanded) {
        parser->expanded -= strlen(value);
        command->computed |= strchr(value, '$') && !g_str_has_prefix(value, "$HOME");
        g_string_append(word, value);
        return;
    }
    g_string_append_len(word, start, parser->at - start);
    command->computed |= length > 0 && !streq(name, "HOME");
}

static void read_double_quoted(Parser *parser, ShellCommand *command, GString *word)
{
    for (parser->at++; *parser->at && *parser->at != '"';) {
        const char *at = parser->at;
        if (*at == '$') {
            read_dollar(parser, command, word);
        } else if (*at == '`') {
            parser->at++;
            read_substitution(parser, '`', command, word);
        } else {
            bool escaped = *at == '\\' && at[1] && strchr("$`\"\\\n", at[1]);
            if (!escaped || at[1] != '\n')
                g_string_append_c(word, at[escaped]);
            parser->at += 1 + escaped;
        }
    }
    parser->at += *parser->at == '"';
}

static void read_single_quoted(Parser *parser, GString *word, bool escapes)
{
    const char *start = parser->at + 1 + escapes;
    const char *end = start;
    while (*end && *end != '\'')
        end += escapes && *end == '\\' && end[1] ? 2 : 1;
    for (const char *at = start; at < end; at++) {
        bool hex = escapes && at[0] == '\\' && at[1] == 'x' && at[2] >= '2' && at[2] <= '7' &&
                   g_ascii_isxdigit(at[3]);
        g_string_append_c(word,
                          hex ? (char)((at[2] - '0') * 16 + g_ascii_xdigit_value(at[3])) : *at);
        at += hex ? 3 : 0;
    }
    parser->at = end + (*end == '\'');
}

static char *read_word(Parser *parser, char closer, ShellCommand *command)
{
    GString *word = g_string_new(NULL);
    for (const char *at; at = parser->at, *at && *at != closer;) {
        if ((*at == '<' || *at == '>') && at[1] == '(') {
            parser->at += 2;
            read_substitution(parser, ')', command, word);
        } else if (strchr(" \t\r\n;&|<>()", *at)) {
            break;
        } else if (*at == '\'' || (*at == '$' && at[1] == '\'')) {
            read_single_quoted(parser, word, *at == '$');
        } else if (*at == '"') {
            read_double_quoted(parser, command, word);
        } else if (*at == '$') {
            read_dollar(parser, command, word);
        } else if (*at == '`') {
            parser->at++;
            read_substitution(parser, '`', command, word);
        } else {
            bool escaped = *at == '\\' && at[1];
            if (!escaped || at[1] != '\n')
                g_string_append_c(word, at[escaped]);
            parser->at += 1 + escaped;
        }
    }
    return g_string_free(word, FALSE);
}

static gsize redirection_length(const char *at)
{
    const char *sign = at + (*at == '&' ? 1 : strspn(at, "0123456789"));
    if ((*sign != '<' && *sign != '>') || sign[1] == '(')
        return 0;
    const char *end = sign + MIN(strspn(sign, "<>"), 3);
    bool modified = *end == '&' || *end == '|' || (*end == '-' && end - sign == 2);
    return end + modified - at;
}

static void read_redirection(Parser *parser, char closer, ShellCommand *command)
{
    g_autofree char *sign = g_strndup(parser->at, redirection_length(parser->at));
    parser->at += strlen(sign);
    parser->at += strspn(parser->at, " \t");
    parser->line->compound = true;
    char *word = read_word(parser, closer, command);
    if (strstr(sign, "<<<")) {
        g_free(command->document);
        command->document = word;
    } else if (strstr(sign, "<<")) {
        g_array_append_val(parser->documents, ((Document){command, word}));
    } else if (!*word || (g_str_has_suffix(sign, "&") && !word[strspn(word, "0123456789-")])) {
        g_free(word);
    } else {
        g_ptr_array_add(strchr(sign, '>') ? command->writes : command->reads, word);
    }
}

static void read_documents(Parser *parser)
{
    for (guint i = 0; i < parser->documents->len; i++) {
        Document *document = &g_array_index(parser->documents, Document, i);
        gsize length = strlen(document->delimiter);
        const char *start = parser->at;
        const char *end = start;
        for (bool closed = false; *parser->at && !closed; end = closed ? end : parser->at) {
            const char *text = parser->at + strspn(parser->at, "\t");
            const char *line_end = strchrnul(text, '\n');
            closed =
                (gsize)(line_end - text) == length && !memcmp(text, document->delimiter, length);
            parser->at = line_end + (*line_end == '\n');
        }
        g_free(document->command->document);
        document->command->document = g_strndup(start, end - start);
        g_free(document->delimiter);
    }
    g_array_set_size(parser->documents, 0);
}

static void take_word(Parser *parser, char closer, ShellCommand *command)
{
    gsize name = name_length(parser->at);
    bool first = command->words->len == 0;
    bool sets = name && parser->at[name] == '=' &&
                (first || is_one_of(command->words->pdata[0], "export local declare readonly"));
    char *word = read_word(parser, closer, command);
    if (sets && strlen(word) < VARIABLE_BYTES_MAX)
        g_hash_table_insert(parser->variables, g_strndup(word, name), g_strdup(word + name + 1));
    if (first && (sets || is_one_of(word, RESERVED))) {
        parser->line->compound = true;
        command->assigns |= sets;
        g_free(word);
    } else {
        g_ptr_array_add(command->words, word);
    }
}

static ShellCommand *parse_command(Parser *parser, char closer)
{
    ShellCommand *command = command_new();
    for (const char *at; at = parser->at, *at && *at != closer;) {
        if (strchr(" \t\r", *at) || (*at == '\\' && at[1] == '\n'))
            parser->at += 1 + (*at == '\\');
        else if (*at == '#')
            parser->at = strchrnul(at, '\n');
        else if (redirection_length(at))
            read_redirection(parser, closer, command);
        else if (strchr("\n;&|()", *at))
            break;
        else
            take_word(parser, closer, command);
    }
    g_ptr_array_add(parser->line->commands, command);
    if (parser->line->commands->len > SHELL_COMMANDS_MAX)
        give_up(parser);
    return command;
}

static void parse_list(Parser *parser, char closer, ShellCommand *outer)
{
    if (++parser->depth > SHELL_NESTING_MAX)
        give_up(parser);
    ShellCommand *source = NULL; /* the left side of a pipe */
    while (*parser->at && *parser->at != closer) {
        const char *start = parser->at + strspn(parser->at, " \t");
        parser->at = start;
        ShellCommand *command = *start == '\n' ? NULL : parse_command(parser, closer);
        if (command) {
            command->feeds = outer;
            command->piped = source != NULL;
            if (source)
                source->feeds = command;
            source = NULL;
        }
        const char *sign = parser->at;
        if (!*sign || *sign == closer)
            break;
        parser->at++;
        parser->line->compound |= *sign != '\n' || sign[strspn(sign, " \n")];
        if (*sign == '\n')
            read_documents(parser);
        else if (*sign == '(')
            parse_list(parser, ')', outer);
        else if (*sign == '|' && sign[1] != '|')
            source = command;
        parser->at += (*sign == '|' || *sign == '&') && (sign[1] == '|' || sign[1] == '&');
    }
    parser->at += closer && *parser->at == closer;
    parser->depth--;
}

ShellLine *shell_parse(const char *text)
{
    ShellLine *line = g_new0(ShellLine, 1);
    line->commands = g_ptr_array_new_with_free_func(command_free);
    g_autoptr(GHashTable) variables =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) documents = g_array_new(FALSE, FALSE, sizeof(Document));
    Parser parser = {text, line, variables, documents, 0, 16 * VARIABLE_BYTES_MAX + strlen(text)};
    parse_list(&parser, '\0', NULL);
    read_documents(&parser);
    return line;
}

void shell_line_free(ShellLine *self)
{
    g_ptr_array_unref(self->commands);
    g_free(self);
}

const char *shell_script_argument(const char *const *argv, guint count)
{
    bool has_script = false;
    for (guint i = 1; i < count; i++) {
        const char *word = argv[i];
        if (*word != '-' && *word != '+')
            return has_script ? word : NULL;
        has_script |= word[0] == '-' && word[1] != '-' && strchr(word, 'c');
        bool takes_value = word[1] && word[1] != '-' && strpbrk(word, "oO");
        i += takes_value;
    }
    return NULL;
}

char *shell_word(const char *text)
{
    bool plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=@%:,./")];
    return plain ? g_strdup(text) : g_shell_quote(text);
}
