/* Shells and interpreters: where the code that they run comes from. */
#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/locate.h"
#include "correlator/call/shell/syntax.h"

#define CODE_OPTIONS "-c -e -E -p -r --eval --print"
#define INPUT_NAMES "- /dev/stdin"

/* Adds an operation if the code came from the network or out of an encoding. */
static void check_code_source(Invocation *self, const Data *source)
{
    if (!source->download && !source->decoded)
        return;

    Operation *operation = invocation_add_operation(self, OPERATION_INSTALL);
    targets_add(operation->targets, source->download);
    if (operation->kind == OPERATION_INSTALL)
        operation->hazard = source->download ? "run code straight from the network"
                                             : "run code that an encoding hides";
}

static void run_code(Invocation *self, const char *code, bool is_shell)
{
    if (is_shell)
        self->shell->run_script(self, code, self->location);
    else
        code_read(self, code);
}

static bool is_being_read(const Invocation *self, const char *path)
{
    for (const Invocation *each = self; each; each = each->outer)
        if (streq(each->script, path))
            return true;
    return false;
}

/*
 * Reads the text of a script that the session wrote. What the text leaves open, because it can't be
 * parsed or computes what it removes, is left for the sensor to judge as the script runs.
 */
static void read_own_script(Invocation *self, const char *path, const char *text, bool is_shell)
{
    if (is_being_read(self, path) || !parsed_call_charge(self->call, strlen(text)))
        return;

    GPtrArray *operations = self->call->operations;
    guint first = operations->len;
    const char *outer_script = self->script;
    g_autofree char *copy = g_strdup(text); /* the script may write to itself */
    self->script = path;
    run_code(self, copy, is_shell);
    self->script = outer_script;
    if (!is_shell)
        set_text(&self->command->script, path);

    for (guint i = first; i < operations->len; i++) {
        Operation *operation = operations->pdata[i];
        const Target *target = operation->targets->len ? operation->targets->pdata[0] : NULL;
        bool removes_unknown = operation->kind == OPERATION_DELETE && target && target->unknown;
        if (operation->kind == OPERATION_UNREADABLE || removes_unknown) {
            operation->kind = OPERATION_RUN;
            operation->hazard = NULL;
        }
    }
}

/* A file that is run by its name is a shell script, unless its first line names another program. */
static bool is_shell_script(const Invocation *self, const char *text)
{
    if (!g_str_has_prefix(text, "#!"))
        return true;
    g_autofree char *first_line = text_next_line(&text);
    g_auto(GStrv) words = g_strsplit(first_line, " ", -1);
    for (char **word = words; *word; word++)
        if (program_is(self->context->policy, TRAIT_SHELL, path_leaf(*word)))
            return true;
    return false;
}

static void add_downloaded_code(Invocation *self, const FileNote *note, bool risky)
{
    g_autofree char *download = g_strdup(note->download);
    Operation *operation = invocation_add_operation(self, OPERATION_INSTALL);
    operation->risky = risky;
    invocation_add_target(self, operation, TARGET_HOST, EFFECT_FETCH, download);
}

void interpreters_run_file(Invocation *self, const char *path)
{
    const Operation *run = invocation_add_file(self, OPERATION_RUN, path);
    if (!run)
        return;

    const Target *file = run->targets->pdata[0];
    const char *text = parsed_call_find_text(self->call, self->context, file->value);
    if (text) {
        bool is_shell = !invocation_is(self, TRAIT_INTERPRETER) &&
                        (invocation_is(self, TRAIT_SHELL) || is_shell_script(self, text));
        read_own_script(self, file->value, text, is_shell);
    }

    const FileNote *own = parsed_call_find_note(self->call, self->context, file->value);
    const FileNote *note =
        own ?: parsed_call_find_note_above(self->call, self->context, file->value);
    /*
     * Running a file from a clone or an unpacked archive is everyday work, so it is only risky.
     * Running the very file that was downloaded is grave.
     */
    if (note && note->download)
        add_downloaded_code(self, note, note != own || note->cloned);
}

void interpreters_run_project(Invocation *self)
{
    const CallContext *context = self->context;
    const char *name = command_line_value(self->line, "-C --directory --prefix --cwd --dir");
    g_autofree char *folder = path_resolve(name ?: ".", context->cwd, context->home);
    g_autofree char *inside = g_strconcat(folder, "/…", NULL);
    const FileNote *note = parsed_call_find_note_above(self->call, context, inside);
    if (note && note->download && self->location == LOCATION_HERE)
        add_downloaded_code(self, note, true);
}

/*
 * Reads code that is given as an argument. If the whole word is computed when the line runs, only
 * its source can be checked.
 */
static void run_word(Invocation *self, guint index, const char *code, bool is_shell)
{
    const Data *source = &self->word_data[index];
    bool computed = *code == '$' && !strpbrk(code, " \n");
    if (computed || is_shell)
        check_code_source(self, source);
    if (!computed)
        run_code(self, code, is_shell);
}

static void run_input(Invocation *self, bool is_shell)
{
    check_code_source(self, self->input);
    const char *script = invocation_input_script(self);
    if (script)
        read_own_script(self, script, self->input->text, is_shell);
    else if (self->input->text)
        run_code(self, self->input->text, is_shell);
}

static guint index_of_word(const Invocation *self, const char *word)
{
    guint index = 0;
    while (index + 1 < self->count && self->words[index] != word)
        index++;
    return index;
}

static void run_script_file(Invocation *self, const Operand *script, bool is_shell)
{
    if (!script || is_one_of(script->text, INPUT_NAMES)) {
        run_input(self, is_shell);
        return;
    }

    const Data *source = &self->word_data[script->index];
    /* A process substitution, as in bash <(curl …). */
    if (streq(script->text, SHELL_UNKNOWN_OUTPUT)) {
        check_code_source(self, source);
        if (source->text)
            run_code(self, source->text, is_shell);
        return;
    }

    /* A framework's entry script has rows of its own, as manage.py and artisan do. */
    if (policy_programs(self->context->policy, path_leaf(script->text)) && !is_shell) {
        self->shell->run_words(self, script->index, self->location);
        return;
    }
    interpreters_run_file(self, script->text);
    invocation_read_operands(self, script - (const Operand *)self->line->operands->data + 1);
}

static void read_shell(Invocation *self)
{
    const char *script = shell_script_argument(self->words, self->count);
    if (script) {
        run_word(self, index_of_word(self, script), script, true);
        return;
    }

    const Operand *file = command_line_operand_at(self->line, 0);
    if (file && streq(self->words[file->index - 1], "-o"))
        file = command_line_operand_at(self->line, 1);
    const Option *only_checks = command_line_option(self->line, "-n");
    if (only_checks && file && only_checks->index < file->index) {
        invocation_read_operands(self, 0);
        return;
    }
    const Option *from_input = command_line_option(self->line, "-s");
    if (from_input && file && from_input->index < file->index)
        file = NULL;
    run_script_file(self, file, true);
}

static void edit_in_place(Invocation *self)
{
    for (guint i = 0; i < self->line->operands->len; i++) {
        Operation *operation =
            invocation_add_file(self, OPERATION_WRITE, command_line_operand(self->line, i));
        if (operation)
            operation->replaces = true;
    }
}

static void read_interpreter(Invocation *self)
{
    const CommandLine *line = self->line;
    const Operand *script = command_line_operand_at(line, 0);
    guint own_words = script ? script->index : self->count;
    EACH_OPTION (option, line) {
        if (option->index >= own_words || !option->value || option->kind == OPTION_FLAG)
            continue;

        if (streq(option->name, "-m") &&
            option->value == self->words[MIN(option->index + 1, self->count - 1)]) {
            self->shell->run_words(self, option->index + 1, self->location);
            return;
        }
        if (streq(option->name, "-m"))
            return;
        if (is_one_of(option->name, CODE_OPTIONS) &&
            (!streq(option->name, "-r") || g_str_has_prefix(line->program, "php"))) {
            invocation_add_operation(self, OPERATION_RUN);
            run_word(self, index_of_word(self, option->value), option->value, false);
            if (command_line_option(line, "-i") && !g_str_has_prefix(line->program, "python"))
                edit_in_place(self);
            else
                invocation_read_operands(self, 0);
            return;
        }
    }

    /* deno and bun take a verb before the script. */
    if (script && streq(script->text, "run") && invocation_is(self, TRAIT_RUN_SUBCOMMAND))
        script = command_line_operand_at(line, 1);
    if (script && looks_like_url(script->text))
        invocation_add_target(self, invocation_add_operation(self, OPERATION_INSTALL), TARGET_HOST,
                              EFFECT_FETCH, script->text);
    else if (script || self->has_input)
        run_script_file(self, script, false);
}

static void read_eval(Invocation *self)
{
    g_autoptr(GString) script = g_string_new(NULL);
    for (guint i = 1; i < self->count; i++) {
        check_code_source(self, &self->word_data[i]);
        if (!streq(self->words[i], SHELL_UNKNOWN_OUTPUT))
            g_string_append_printf(script, "%s ", self->words[i]);
    }
    self->shell->run_script(self, script->str, self->location);
}

bool interpreters_read(Invocation *self)
{
    const char *program = self->line->program;
    const Operand *first = command_line_operand_at(self->line, 0);
    if (invocation_is(self, TRAIT_SHELL)) {
        read_shell(self);
    } else if (invocation_is(self, TRAIT_INTERPRETER)) {
        read_interpreter(self);
    } else if (streq(program, "eval")) {
        read_eval(self);
    } else if (streq(program, "trap") && self->line->operands->len > 1) {
        run_word(self, first->index, first->text, true);
    } else if (streq(program, "alias") && first && strchr(first->text, '=')) {
        run_word(self, first->index, strchr(first->text, '=') + 1, true);
    } else if (is_one_of(program, "source .") && first) {
        locate_note_source(self, first->text);
        run_script_file(self, first, true);
    } else {
        return false;
    }
    return true;
}
