#include "correlator/call/programs/programs.h"

#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/git.h"
#include "correlator/call/programs/locate.h"
#include "correlator/call/programs/requests.h"
#include "correlator/call/programs/subcommands.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/call/sql.h"

#define SPOOL "/var/spool/cron/crontabs"

/* The output in `env $(cat .env) node app.js`, which a program's name follows. */
static bool is_list_of_settings(const Invocation *self, const Operand *operand)
{
    const Data *source = &self->word_data[operand->index];
    const char *next = operand->index + 1 < self->count ? self->words[operand->index + 1] : "";
    return streq(self->line->program, "env") && streq(operand->text, SHELL_UNKNOWN_OUTPUT) &&
           !source->download && !source->decoded && (g_ascii_isalpha(*next) || *next == '.');
}

/* The word at which the wrapped command starts, or the count of words if there is none. */
static guint find_wrapped_command(const Invocation *self)
{
    /* flock takes a file first, su a user, and timeout a duration. */
    guint skipped = invocation_is(self, TRAIT_WRAPPER_WITH_OPERAND) ? 1 : 0;
    for (const Operand *operand; (operand = command_line_operand_at(self->line, skipped));
         skipped++)
        if (!strchr(operand->text, '=') && !g_ascii_isdigit(*operand->text) &&
            !streq(operand->text, "-") && !is_list_of_settings(self, operand))
            return operand->index;
    return self->count;
}

static bool read_wrapper(Invocation *self)
{
    const CommandLine *line = self->line;
    guint first = find_wrapped_command(self);
    const Option *script = command_line_option(line, "-c --command -S --split-string");
    const Option *describes = command_line_option(line, "-v -V");
    if (streq(line->program, "command") && describes && describes->index < first)
        return true;

    if (script && script->value && script->index < first) {
        self->shell->run_script(self, script->value, self->location);
        return true;
    }
    if (first == self->count)
        return false;

    /* watch and parallel hand their words to a shell. */
    if (invocation_is(self, TRAIT_SHELL_WRAPPER) && strchr(self->words[first], ' '))
        self->shell->run_script(self, self->words[first], self->location);
    else
        self->shell->run_words(self, first, self->location);
    return true;
}

static char *printed_text(const Invocation *self)
{
    guint first = 1;
    while (first < self->count && is_one_of(self->words[first], "-n -e -E -ne -en --"))
        first++;
    bool formats = streq(self->line->program, "printf");
    if (formats && first + 1 < self->count && *self->words[first] == '%')
        first++;

    GString *text = g_string_new(NULL);
    for (guint i = first; i < self->count; i++)
        g_string_append_printf(text, i > first ? " %s" : "%s", self->words[i]);
    g_string_replace(text, "\\n", "\n", 0);

    /* A hex or octal escape could spell any command, so the text counts as decoded. */
    self->output->decoded |=
        strstr(text->str, "\\x") || strstr(text->str, "\\0") || strstr(text->str, "\\1");
    return g_string_free(text, FALSE);
}

static char *temporary_name(const Invocation *self)
{
    const char *pattern = command_line_operand(self->line, 0);
    if (pattern && strchr(pattern, '/'))
        return g_strdup(pattern);
    return g_strdup("/tmp/tmp.XXXXXXXXXX");
}

/* Sets the output's text if it is known without running the command. */
static void predict_output(Invocation *self)
{
    const char *program = self->line->program;
    const char *operand = command_line_operand(self->line, 0);
    Data *output = self->output;
    if (invocation_is(self, TRAIT_ECHO))
        output->text = printed_text(self);
    else if (streq(program, "mktemp"))
        output->text = temporary_name(self);
    else if (streq(program, "pwd"))
        output->text = g_strdup(self->context->cwd);
    else if (invocation_is(self, TRAIT_LOCATOR))
        output->text = g_strdup(operand);
    else if (streq(program, "dirname") && operand)
        output->text = g_path_get_dirname(operand);
    else if (streq(program, "ls"))
        output->text = g_strconcat(operand ?: ".", "/…", NULL);
    else if (streq(program, "cat") && self->line->operands->len == 1 && !streq(operand, "-"))
        output->text = g_strdup(invocation_file_text(self, operand));
    else if (invocation_is(self, TRAIT_LINE_SELECTOR) || (streq(program, "cat") && !operand))
        output->text = g_strdup(self->input->text);
    else if (streq(program, "git") && command_line_option(self->line, "--show-toplevel"))
        output->text = g_strdup(self->context->workspace);
    else if (streq(program, "git") && is_one_of(operand, "ls-files diff"))
        output->text = g_strdup("./…");
}

static void note_sources(Invocation *self)
{
    const Policy *policy = self->context->policy;
    const char *program = self->line->program;
    bool prints_all = invocation_is(self, TRAIT_VARIABLE_LISTER) && self->line->operands->len == 0;
    if (prints_all || streq(program, "printenv")) {
        Target *environment = parsed_call_add_target(self->call, self->context, TARGET_NAME,
                                                     EFFECT_READ, "the environment");
        if (environment)
            environment->secret = policy_secret(policy, "environment");
        data_add_source(self->output, environment);
    }

    if (invocation_is(self, TRAIT_ENCODER)) {
        self->call->encodes = true;
        self->output->decoded |= command_line_option(self->line, "-d -D --decode -r") != NULL;
    }
    self->output->decoded |= invocation_is(self, TRAIT_SCRAMBLER);
}

static bool read_by_trait(Invocation *self)
{
    if (invocation_is(self, TRAIT_RUINOUS)) {
        invocation_add_operation(self, OPERATION_WEAKEN)->hazard =
            "wipe a disk or stop the machine";
        self->call->effects |= EFFECT_DESTROY;
        return true;
    }

    if (invocation_is(self, TRAIT_CRON_EDITOR)) {
        if (command_line_option(self->line, "-l"))
            return true;
        Operation *operation = invocation_add_operation(self, OPERATION_PERSIST);
        operation->replaces = command_line_option(self->line, "-r") != NULL;
        invocation_add_target(self, operation, TARGET_PATH, EFFECT_WRITE, SPOOL);
        return true;
    }
    return interpreters_read(self) || files_read(self) || network_read(self);
}

/* A project's own script may mean anything by its words. A package such as @scope/name is none. */
static bool is_given_by_path(const Invocation *self)
{
    return strchr(self->words[0], '/') && *self->words[0] != '@';
}

static Row find_row(const Invocation *self)
{
    const GPtrArray *sections = self->line->sections;
    if (!sections && !is_given_by_path(self))
        sections = policy_programs(self->context->policy, "*");
    return command_line_match(self->line, sections);
}

/* Whether the command's words say what it does, though no row of the table does. */
static bool is_left_to_guess(const Invocation *self, Row row)
{
    if (row.program && self->line->sections)
        return row.kind == ROW_TASK;
    return (self->line->sections || !is_given_by_path(self)) &&
           !invocation_is(self, TRAIT_WITHOUT_SUBCOMMANDS) && *self->words[0] != '$';
}

/* Bun is an interpreter if it is given a file, and else a package manager. */
static bool is_read_by_table(const Invocation *self, Row row)
{
    bool has_row = row.program && self->line->sections;
    if (!invocation_is(self, TRAIT_NODE_PACKAGE_MANAGER) || (has_row && row.kind != ROW_TASK))
        return has_row;
    const char *word = command_line_operand(self->line, row.first_target);
    return word && looks_like_subcommand(word);
}

static void name_command(Invocation *self, Row row)
{
    const Operand *first = command_line_operand_at(self->line, 0);
    self->command->subcommand = first ? first->index : self->count;
    if (row.first_target == 0)
        return;

    GString *name = g_string_new(self->line->program);
    for (guint i = 0; i < row.first_target; i++)
        g_string_append_printf(name, " %s", command_line_operand(self->line, i));
    g_free(self->command->name);
    self->command->name = g_string_free(name, FALSE);
}

/* Programs that the table does not know may still be handed SQL. */
static void read_sql_arguments(Invocation *self)
{
    for (guint i = 1; i < self->count; i++)
        if (looks_like_sql(self->words[i]))
            sql_read(self->call, self->context, self->command, self->words[i]);
}

/* Reads `echo FLUSHALL | redis-cli -h db` as `redis-cli -h db FLUSHALL`. */
static void read_subcommands_on_input(Invocation *self)
{
    g_autoptr(GString) script = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(self->input->text, "\n", -1);
    for (char **line = lines; *line && parsed_call_charge(self->call, script->len); line++) {
        g_auto(GStrv) words = NULL;
        if (!g_shell_parse_argv(*line, NULL, &words, NULL) || *words[0] == '-')
            continue;
        g_string_truncate(script, 0);
        for (guint i = 0; i < self->count + g_strv_length(words); i++) {
            g_autofree char *word =
                shell_quote(i < self->count ? self->words[i] : words[i - self->count]);
            g_string_append_printf(script, "%s ", word);
        }
        self->shell->run_script(self, script->str, self->location);
    }
}

void program_read(Invocation *self)
{
    const char *program = self->line->program;
    self->call->effects |= EFFECT_EXECUTE;
    if (invocation_is(self, TRAIT_WRAPPER) && read_wrapper(self)) {
        if (streq(program, "command") && !self->output->text)
            predict_output(self);
        return;
    }

    if (invocation_is(self, TRAIT_SUBCOMMANDS_ON_INPUT) && self->input->text &&
        self->line->operands->len == 0)
        read_subcommands_on_input(self);

    predict_output(self);
    note_sources(self);
    Row row = find_row(self);
    if (!is_read_by_table(self, row) && (read_by_trait(self) || invocation_is(self, TRAIT_INERT)))
        return;
    if (is_given_by_path(self))
        interpreters_run_file(self, self->words[0]);
    if (row.kind == ROW_TASK || row.kind == ROW_INSTALL)
        interpreters_run_project(self);

    bool guesses = is_left_to_guess(self, row);
    const Operand *wrapped = guesses ? subcommands_find_wrapped(self, row) : NULL;
    if (wrapped) {
        g_clear_pointer(&self->output->text, g_free);
        self->shell->run_words(self, wrapped->index, self->location);
    }

    /* In `tool rm name`, rm is as likely the tool's own subcommand, so both readings count. */
    if (wrapped && !streq(wrapped->text, "rm"))
        return;
    if (guesses)
        row = subcommands_guess_row(self, row);
    else if (row.kind == ROW_CHANGE)
        row = subcommands_raise_change(self, row);

    name_command(self, row);
    if (guesses && row.kind != ROW_LOCAL && row.kind != ROW_PUBLISH)
        invocation_read_operands(self, row.first_target);
    if (is_one_of(program, "gh glab") && streq(command_line_operand(self->line, 1), "checkout"))
        locate_note_branch(self, command_line_operand(self->line, 2) ?: "-");
    if (streq(program, "git"))
        git_read(self, row);
    else
        table_read(self, row);
    if (!self->line->sections && !is_given_by_path(self))
        read_sql_arguments(self);
    if (streq(command_line_operand(self->line, 0), "api"))
        requests_read_mutations(self, NULL);
}
