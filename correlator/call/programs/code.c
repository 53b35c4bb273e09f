/*
 * Reads source code that a call holds, as in python -c. No language is parsed: the reader only
 * finds string literals, and the function that each is passed to. Whatever else the code does is
 * left for the sensor to see.
 */
#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/requests.h"
#include "correlator/call/sql.h"

#define LITERAL_BYTES_MAX 4096

typedef enum {
    FUNCTION_OTHER,
    FUNCTION_SHELL,
    FUNCTION_REMOVE,
    FUNCTION_SEND,
    FUNCTION_REQUEST, /* it sends if it is given a body */
    FUNCTION_DELETE,
    FUNCTION_OPEN,
    FUNCTION_SQL
} Function;

/* The call of a known function whose first argument is being read. */
typedef struct {
    Function function;
    int depth;        /* how many brackets are open in the call */
    bool in_list;     /* the argument is a list of words */
    GString *command; /* those words so far */
} CallSite;

static Function function_named(const Policy *policy, const char *name)
{
    if (list_has(policy->functions.shell, name))
        return FUNCTION_SHELL;
    if (list_has(policy->functions.remove, name))
        return FUNCTION_REMOVE;
    if (list_has(policy->functions.send, name))
        return FUNCTION_SEND;
    if (list_has(policy->functions.request, name))
        return FUNCTION_REQUEST;
    if (list_has(policy->functions.delete, name))
        return FUNCTION_DELETE;
    if (list_has(policy->functions.open, name))
        return FUNCTION_OPEN;
    return list_has(policy->functions.sql, name) ? FUNCTION_SQL : FUNCTION_OTHER;
}

/* Reads the string that starts at `at`, and returns what follows it. */
static const char *read_literal(const char *at, GString *text)
{
    gsize quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *opening = at;
    bool one_line = quotes == 1 && *at != '`';
    for (at += quotes; *at && strncmp(at, opening, quotes) != 0; at++) {
        if (*at == '\n' && one_line) /* it was an apostrophe in a comment */
            return at;
        at += *at == '\\' && at[1];
        g_string_append_c(text, *at);
    }
    return *at ? at + quotes : at;
}

/* Whether the arguments after an address hold a body: by position, or under a name for one. */
static bool has_body(const char *rest)
{
    rest += strspn(rest, " \n");
    if (*rest != ',')
        return false;

    rest += 1 + strspn(rest + 1, " \n");
    gsize name = strspn(rest, G_CSET_a_2_z "_");
    if (*rest != '{' && *rest != ')' && rest[name] != '=')
        return true;
    return g_str_has_prefix(rest, "data=") || g_strstr_len(rest, LITERAL_BYTES_MAX, "body:");
}

static bool is_rooted(const char *text)
{
    return *text == '/' || *text == '~' || g_str_has_prefix(text, "$HOME");
}

/*
 * SQL inside a program is marked as risky and not as plainly grave, because tests drop tables all
 * the time.
 */
static void read_embedded_sql(Invocation *self, const char *text)
{
    GPtrArray *operations = self->call->operations;
    guint first = operations->len;
    sql_read(self->call, self->context, self->command, text);
    for (guint i = first; i < operations->len; i++)
        ((Operation *)operations->pdata[i])->risky = true;
}

static void take_literal(Invocation *self, CallSite *site, const char *text)
{
    bool one_word = !strpbrk(text, " \n") && strlen(text) < LITERAL_BYTES_MAX;
    if (site->function == FUNCTION_SHELL && site->in_list) {
        g_autofree char *word = g_shell_quote(text);
        g_string_append_printf(site->command, "%s ", word);
        return;
    }

    Function function = site->function;
    site->function = FUNCTION_OTHER;
    if (function == FUNCTION_SHELL && strchr(text, ' ')) {
        g_string_append(site->command, text);
    } else if (function == FUNCTION_REMOVE && one_word && (is_rooted(text) || *text == '.')) {
        invocation_add_file(self, OPERATION_DELETE, text);
    } else if (function == FUNCTION_SEND && looks_like_url(text)) {
        Operation *operation = invocation_add_operation(self, OPERATION_SEND);
        operation->risky = true;
        invocation_add_target(self, operation, TARGET_HOST, EFFECT_SEND, text);
    } else if (function == FUNCTION_DELETE && looks_like_url(text)) {
        requests_add_delete(self, text)->risky = true;
    } else if (function == FUNCTION_OPEN && one_word && strchr(text, '.') &&
               !looks_like_url(text)) {
        invocation_add_file(self, OPERATION_READ, text);
    } else if (function == FUNCTION_SQL && looks_like_sql(text)) {
        read_embedded_sql(self, text);
    } else if (one_word && (is_rooted(text) || *text == '.') &&
               policy_secret_at(self->context->policy, text, self->context->home)) {
        invocation_add_file(self, OPERATION_READ, text);
    }
}

/*
 * Reads the command that the code hands to a shell. A function named run() or call() may be no
 * shell at all, so text that can't be parsed is not reported as unreadable.
 */
static void run_command(Invocation *self, CallSite *site)
{
    GPtrArray *operations = self->call->operations;
    guint first = operations->len;
    if (site->command->len)
        self->shell->run_script(self, site->command->str, self->location);
    for (guint i = first; i < operations->len; i++) {
        Operation *operation = operations->pdata[i];
        if (operation->kind == OPERATION_UNREADABLE) {
            operation->kind = OPERATION_RUN;
            operation->hazard = NULL;
        }
    }
    g_string_truncate(site->command, 0);
}

static void take_sign(CallSite *site, char sign)
{
    site->in_list |= sign == '[' && site->depth == 1;
    site->depth += (sign == '(') - (sign == ')');
    if (site->depth == 0 || sign == ']' || (sign == ',' && site->depth == 1 && !site->in_list))
        site->function = FUNCTION_OTHER;
}

void code_read(Invocation *self, const char *code)
{
    guint first_operation = self->call->operations->len;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) command = g_string_new(NULL);
    CallSite site = {.command = command};
    for (const char *at = code; *at && !self->call->too_big;) {
        gsize length = 0;
        while (g_ascii_isalnum(at[length]) || at[length] == '_')
            length++;
        g_string_truncate(text, 0);
        if (length) {
            g_string_append_len(text, at, (gssize)length);
            at += length;
            Function function =
                *at == '(' ? function_named(self->context->policy, text->str) : FUNCTION_OTHER;
            if (function != FUNCTION_OTHER)
                site = (CallSite){function, .command = command};
        } else if (strchr("\"'`", *at)) {
            at = read_literal(at, text);
            if (site.function == FUNCTION_REQUEST)
                site.function = has_body(at) ? FUNCTION_SEND : FUNCTION_OTHER;
            take_literal(self, &site, text->str);
        } else if (site.function != FUNCTION_OTHER) {
            take_sign(&site, *at++);
        } else {
            at++;
        }
        if (site.function == FUNCTION_OTHER)
            run_command(self, &site);
    }

    /* Whatever the code reads may be what it sends. */
    for (guint i = first_operation; i < self->call->operations->len; i++) {
        Operation *operation = self->call->operations->pdata[i];
        if (operation->kind == OPERATION_SEND && operation->risky)
            data_list_sources(self->output, operation->payload);
    }
}
