/* Reads what stands between words: blanks, operators and redirections. */
#include "correlator/call/shell/syntax_private.h"

void parser_skip_blanks(Parser *self)
{
    while (*self->at == ' ' || *self->at == '\t' || g_str_has_prefix(self->at, "\\\n"))
        self->at += *self->at == '\\' ? 2 : 1;
    if (*self->at == '#')
        self->at = strchrnul(self->at, '\n');
}

bool parser_take_operator(Parser *self, const char *operator)
{
    if (!g_str_has_prefix(self->at, operator))
        return false;
    self->at += strlen(operator);
    self->line->compound = true;
    return true;
}

bool parser_at_word(Parser *self)
{
    parser_skip_blanks(self);
    return !strchr("\n;&|()<>", *self->at) ||
           (*self->at && strchr("<>", *self->at) && self->at[1] == '(');
}

static void read_document_head(Parser *self, ShellCommand *command, bool strips_tabs)
{
    const char *start = self->at;
    const ShellWord *delimiter = parser_read_word(self);
    if (self->line->error)
        return;
    if (delimiter->expansions)
        parser_fail(self, "a here-document has an unusual delimiter");

    bool quoted = false;
    for (const char *at = start; at < self->at; at++)
        quoted |= *at == '\'' || *at == '"' || (*at == '\\' && at[1] != '\n');
    PendingDocument document = {parser_new_word(self), delimiter->text, !quoted, strips_tabs};
    g_array_append_val(self->documents, document);
    command->document = document.body;
}

/* The length of the descriptor in 2>file or {name}>file. */
static gsize descriptor_length(const char *text)
{
    if (*text != '{')
        return strspn(text, G_CSET_DIGITS);
    gsize name = strspn(text + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return name && text[name + 1] == '}' ? name + 2 : 0;
}

static const char *take_redirect_operator(Parser *self)
{
    static const char *const operators[] = {"<<<", "<<-", "&>>", "<<", ">>", "<&", ">&",
                                            "<>",  ">|",  "&>",  "<",  ">",  NULL};
    const char *sign = self->at + descriptor_length(self->at);
    if (!*sign || !strchr("<>&", *sign) || sign[1] == '(' || (*sign == '&' && sign > self->at))
        return NULL;
    for (const char *const *operator= operators; *operator; operator++) {
        if (g_str_has_prefix(sign, *operator)) {
            self->at = sign;
            parser_take_operator(self, *operator);
            return *operator;
        }
    }
    return NULL;
}

bool parser_read_redirect(Parser *self, ShellCommand *command)
{
    parser_skip_blanks(self);
    const char *sign = take_redirect_operator(self);
    if (!sign)
        return false;
    if (!parser_at_word(self)) {
        parser_fail(self, "a redirection has no file");
        return false;
    }
    if (is_one_of(sign, "<< <<-")) {
        read_document_head(self, command, streq(sign, "<<-"));
        return true;
    }

    const ShellWord *word = parser_read_word(self);
    if (streq(sign, "<<<")) {
        command->document = word;
        return true;
    }
    bool duplicates = sign[1] == '&' && !word->text[strspn(word->text, G_CSET_DIGITS "-")];
    if (duplicates)
        return true;

    ShellRedirect redirect = {REDIRECT_WRITE, word};
    if (is_one_of(sign, "< <&"))
        redirect.kind = REDIRECT_READ;
    else if (is_one_of(sign, ">> &>> <>"))
        redirect.kind = REDIRECT_APPEND;
    g_array_append_val(command->redirects, redirect);
    return true;
}
