#include "correlator/call/shell/syntax_private.h"

/* The reserved words that end a list of commands. */
#define LIST_ENDS "then elif else fi do done esac }"

static void read_list(Parser *self);
static void read_command(Parser *self);

static void command_free(void *data)
{
    ShellCommand *command = data;
    g_ptr_array_unref(command->assignments);
    g_ptr_array_unref(command->words);
    g_array_unref(command->redirects);
    g_free(command);
}

static void word_free(void *data)
{
    ShellWord *word = data;
    g_free(word->text);
    g_clear_pointer(&word->expansions, g_array_unref);
    g_free(word);
}

static ShellCommand *command_new(const Parser *self)
{
    ShellCommand *command = g_new(ShellCommand, 1);
    *command = (ShellCommand){
        .assignments = g_ptr_array_new(),
        .words = g_ptr_array_new(),
        .redirects = g_array_new(FALSE, FALSE, sizeof(ShellRedirect)),
        .input = self->input,
        .subshell = self->subshell,
        .function = self->function,
    };
    return command;
}

/* Gives the commands in a word's >( ) the output of the command that is about to be added. */
static void feed_output_pipes(const Parser *self, const ShellWord *word)
{
    GPtrArray *commands = self->line->commands;
    for (guint i = 0; word->expansions && i < word->expansions->len; i++) {
        const ShellExpansion *expansion = &g_array_index(word->expansions, ShellExpansion, i);
        if (expansion->kind != EXPANSION_OTHER || expansion->commands.end == 0)
            continue;
        for (guint at = expansion->commands.first; at < expansion->commands.end; at++)
            ((ShellCommand *)commands->pdata[at])->input =
                (ShellRange){commands->len, commands->len + 1};
    }
}

static void add_command(Parser *self, ShellCommand *command)
{
    EACH (const ShellWord, word, command->words)
        feed_output_pipes(self, word);
    for (guint i = 0; i < command->redirects->len; i++)
        feed_output_pipes(self, g_array_index(command->redirects, ShellRedirect, i).file);

    g_ptr_array_add(self->line->commands, command);
    if (self->line->commands->len > SHELL_COMMANDS_MAX) {
        self->line->over_limit = true;
        parser_fail(self, "it has too many commands");
    }
}

static void skip_newlines(Parser *self)
{
    for (parser_skip_blanks(self); *self->at == '\n'; parser_skip_blanks(self)) {
        self->at++;
        parser_read_documents(self);
    }
}

/* The length of the next word if it is, without quotes, one of `keywords`; else 0. */
static gsize keyword_length(const Parser *self, const char *keywords)
{
    char word[sizeof "function"];
    gsize length = 0;
    while (length < sizeof word && !strchr(" \t\n;&|()<>", self->at[length]))
        length++;
    if (length == sizeof word)
        return 0;

    memcpy(word, self->at, length);
    word[length] = '\0';
    return is_one_of(word, keywords) ? length : 0;
}

static bool take_keyword(Parser *self, const char *keywords)
{
    parser_skip_blanks(self);
    gsize length = keyword_length(self, keywords);
    self->at += length;
    self->line->compound |= length > 0;
    return length > 0;
}

static void expect_keyword(Parser *self, const char *keyword)
{
    skip_newlines(self);
    if (!take_keyword(self, keyword))
        parser_fail(self, "a compound command is not complete");
}

static bool is_assignment(const char *text)
{
    gsize name = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (name == 0 || g_ascii_isdigit(*text))
        return false;

    const char *rest = text + name;
    if (*rest == '[') {
        rest += strcspn(rest, "] \t\n");
        rest += *rest == ']';
    }
    return *rest == '=' || g_str_has_prefix(rest, "+=");
}

static void read_function_body(Parser *self, const ShellWord *name)
{
    parser_skip_blanks(self);
    if (*self->at == '(' && self->at[1 + strspn(self->at + 1, " \t")] == ')')
        self->at = strchr(self->at, ')') + 1;
    skip_newlines(self);

    const char *outer = self->function;
    self->function = name->text;
    self->line->compound = true;
    read_command(self);
    self->function = outer;
}

static void read_simple_command(Parser *self)
{
    ShellCommand *command = command_new(self);
    const char *start = self->at;
    while (true) {
        if (parser_read_redirect(self, command))
            continue;
        if (!parser_at_word(self))
            break;
        bool assigns = command->words->len == 0 && is_assignment(self->at);
        g_ptr_array_add(assigns ? command->assignments : command->words, parser_read_word(self));
        self->line->compound |= assigns;
    }

    if (*self->at == '(' && command->words->len == 1) {
        read_function_body(self, command->words->pdata[0]);
        command_free(command);
        return;
    }
    if (self->at == start || *self->at == '(')
        parser_fail(self, "Bash would not accept the operator here");
    add_command(self, command);
}

/* Reads the commands of a subshell or a substitution, and the `closer` after them. */
static void read_subshell(Parser *self, char closer)
{
    guint outer = self->subshell;
    GArray *outer_documents = self->documents;
    self->documents = g_array_new(FALSE, FALSE, sizeof(PendingDocument));
    self->subshell = self->line->subshells->len;
    g_array_append_val(self->line->subshells, outer);
    parser_count_part(self);

    if (parser_descend(self))
        read_list(self);
    self->depth--;

    self->subshell = outer;
    g_array_append_vals(outer_documents, self->documents->data, self->documents->len);
    g_array_unref(self->documents);
    self->documents = outer_documents;
    if (*self->at != closer)
        parser_fail(self, "a bracket is not closed");
    else if (closer)
        self->at++;
}

static void read_if(Parser *self)
{
    do {
        read_list(self);
        expect_keyword(self, "then");
        read_list(self);
    } while (take_keyword(self, "elif"));
    if (take_keyword(self, "else"))
        read_list(self);
    expect_keyword(self, "fi");
}

static void read_loop_body(Parser *self)
{
    skip_newlines(self);
    if (keyword_length(self, "{")) {
        read_command(self);
        return;
    }
    expect_keyword(self, "do");
    read_list(self);
    expect_keyword(self, "done");
}

static void read_for(Parser *self)
{
    parser_skip_blanks(self);
    guint head_index = G_MAXUINT;
    if (opens_arithmetic(self->at)) {
        parser_read_arithmetic(self);
    } else {
        ShellCommand *head = command_new(self);
        head->loops = true;
        g_ptr_array_add(head->words, parser_read_word(self));
        skip_newlines(self);
        if (take_keyword(self, "in"))
            while (parser_at_word(self))
                g_ptr_array_add(head->words, parser_read_word(self));
        head_index = self->line->commands->len;
        add_command(self, head);
    }

    parser_skip_blanks(self);
    parser_take_operator(self, ";");
    read_loop_body(self);
    const GPtrArray *commands = self->line->commands;
    if (head_index < commands->len)
        ((ShellCommand *)commands->pdata[head_index])->body =
            (ShellRange){head_index + 1, commands->len};
}

static void read_case(Parser *self)
{
    parser_skip_blanks(self);
    parser_read_word(self);
    expect_keyword(self, "in");
    for (skip_newlines(self); *self->at && !keyword_length(self, "esac"); skip_newlines(self)) {
        parser_take_operator(self, "(");
        do {
            parser_skip_blanks(self);
            parser_read_word(self);
            parser_skip_blanks(self);
        } while (parser_take_operator(self, "|"));
        if (!parser_take_operator(self, ")"))
            parser_fail(self, "a pattern of a case is not closed");

        read_list(self);
        if (!parser_take_operator(self, ";;&") && !parser_take_operator(self, ";;") &&
            !parser_take_operator(self, ";&"))
            break;
    }
    expect_keyword(self, "esac");
}

/* Between [[ and ]], brackets and signs are operators of the test, and only words matter. */
static void read_test(Parser *self)
{
    for (skip_newlines(self); *self->at && !keyword_length(self, "]]"); skip_newlines(self)) {
        if (parser_at_word(self))
            parser_read_word(self);
        else
            self->at++;
    }
    expect_keyword(self, "]]");
}

/* Returns false if a simple command comes next. */
static bool read_compound_command(Parser *self)
{
    if (opens_arithmetic(self->at)) {
        self->line->compound = true;
        parser_read_arithmetic(self);
    } else if (parser_take_operator(self, "(")) {
        read_subshell(self, ')');
    } else if (take_keyword(self, "{")) {
        read_list(self);
        expect_keyword(self, "}");
    } else if (take_keyword(self, "if")) {
        read_if(self);
    } else if (take_keyword(self, "while until")) {
        read_list(self);
        read_loop_body(self);
    } else if (take_keyword(self, "for select")) {
        read_for(self);
    } else if (take_keyword(self, "case")) {
        read_case(self);
    } else if (take_keyword(self, "[[")) {
        read_test(self);
    } else if (take_keyword(self, "function")) {
        parser_skip_blanks(self);
        read_function_body(self, parser_read_word(self));
    } else {
        return false;
    }
    return true;
}

/*
 * Reads the redirections after a compound command. They are held by a command with no words, which
 * becomes the input of each inner command that has no other.
 */
static void read_compound_redirects(Parser *self, guint first)
{
    GPtrArray *commands = self->line->commands;
    guint end = commands->len;
    ShellCommand *holder = command_new(self);
    bool any = false;
    while (parser_read_redirect(self, holder))
        any = true;
    if (!any) {
        command_free(holder);
        return;
    }

    add_command(self, holder);
    for (guint i = first; i < end; i++) {
        ShellCommand *inner = commands->pdata[i];
        if (inner->input.end == 0)
            inner->input = (ShellRange){commands->len - 1, commands->len};
    }
}

static void read_command(Parser *self)
{
    guint first = self->line->commands->len;
    if (parser_descend(self)) {
        parser_skip_blanks(self);
        if (read_compound_command(self))
            read_compound_redirects(self, first);
        else
            read_simple_command(self);
    }
    self->depth--;
}

static void read_pipeline(Parser *self)
{
    GPtrArray *commands = self->line->commands;
    ShellRange outer_input = self->input;
    guint first = commands->len;
    while (take_keyword(self, "! time coproc"))
        take_keyword(self, "-p");

    bool piped = false;
    while (true) {
        guint element = commands->len;
        read_command(self);
        parser_skip_blanks(self);
        if (g_str_has_prefix(self->at, "||") ||
            !(parser_take_operator(self, "|&") || parser_take_operator(self, "|")))
            break;
        self->input = (ShellRange){element, commands->len};
        piped = true;
        skip_newlines(self);
    }

    self->input = outer_input;
    for (guint i = first; piped && i < commands->len; i++) {
        ShellCommand *command = commands->pdata[i];
        command->forked |= command->subshell == self->subshell;
    }
}

static bool at_list_end(const Parser *self)
{
    return !*self->at || *self->at == ')' || g_str_has_prefix(self->at, ";;") ||
           g_str_has_prefix(self->at, ";&") || keyword_length(self, LIST_ENDS);
}

static void read_list(Parser *self)
{
    for (skip_newlines(self); !at_list_end(self); skip_newlines(self)) {
        read_pipeline(self);
        if (parser_take_operator(self, "&&") || parser_take_operator(self, "||") ||
            at_list_end(self))
            continue;
        if (!parser_take_operator(self, ";") && !parser_take_operator(self, "&") &&
            *self->at != '\n')
            parser_fail(self, "Bash would not accept the text from here on");
    }
}

ShellLine *shell_parse(const char *text)
{
    ShellLine *line = g_new0(ShellLine, 1);
    line->commands = g_ptr_array_new_with_free_func(command_free);
    line->subshells = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(guint)), 1);
    line->words = g_ptr_array_new_with_free_func(word_free);
    line->names = g_string_chunk_new(64);

    Parser parser = {.at = text, .line = line, .read_commands = read_subshell};
    parser.documents = g_array_new(FALSE, FALSE, sizeof(PendingDocument));
    read_list(&parser);
    if (*parser.at)
        parser_fail(&parser, "Bash would not accept the text from here on");
    g_array_unref(parser.documents);
    return line;
}

void shell_line_free(ShellLine *self)
{
    g_ptr_array_unref(self->commands);
    g_array_unref(self->subshells);
    g_ptr_array_unref(self->words);
    g_string_chunk_free(self->names);
    g_free(self);
}

const char *shell_command_word(const ShellCommand *command, guint index)
{
    if (index >= command->words->len)
        return NULL;
    return ((const ShellWord *)command->words->pdata[index])->text;
}
