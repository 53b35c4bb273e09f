#include "correlator/call/programs/evaluate.h"

#include "correlator/base/paths.h"
#include "correlator/call/programs/command_words.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/locate.h"
#include "correlator/call/programs/programs.h"
#include "correlator/call/programs/redirect.h"
#include "correlator/call/programs/variables.h"

#define DEPTH_MAX 64 /* of scripts in scripts, wrappers, and commands that wait for later ones */
/* A long line may be copied this often, as words, output and inner scripts, beyond the budget. */
#define COPIES_ALLOWED 3
#define QUOTED_BYTES_MAX 60
#define LOOP_VALUES_MAX 12
#define DECLARATIONS "export declare local readonly typeset"

/* What all the scripts of one call share. */
typedef struct {
    ParsedCall *call;
    GHashTable *variables;
    int depth;
    bool is_in_loop; /* whose body is read for each value */
    bool cut_short;  /* a script passed a limit of the parser, so its rest was not read */
} Evaluation;

typedef struct {
    bool begun;
    bool output_is_used; /* by a pipe or a substitution */
    guint first_target;  /* the index of the first target that the command added */
    Data output;
} Progress;

/* One script while it is being followed. */
typedef struct {
    Evaluation *evaluation;
    const CallContext *context;
    Location location;
    const Invocation *outer; /* the command that runs it, or NULL */
    ShellLine *line;
    Progress *progress; /* one for each command */
    char **folders;     /* one for each subshell: where cd has led, or NULL */
} Script;

static void evaluate_command(Script *self, guint index);
static void run_script(Invocation *outer, const char *text, Location location);
static void run_words(Invocation *outer, guint first_word, Location location);

static const Shell shell = {run_script, run_words};

static void mark_unreadable(ParsedCall *call, const char *why, const char *where)
{
    Operation *operation = parsed_call_add_operation(call, OPERATION_UNREADABLE, NULL);
    g_autofree char *quoted = text_brief(where, QUOTED_BYTES_MAX);
    operation_set_hazard(operation, *quoted ? "%s: `%s`" : "%s", why, quoted);
}

static bool descend(Evaluation *evaluation)
{
    evaluation->call->too_big |= ++evaluation->depth > DEPTH_MAX;
    return !evaluation->call->too_big;
}

static void output_of(void *evaluator, ShellRange commands, Data *output)
{
    Script *self = evaluator;
    for (guint i = commands.first; i < MIN(commands.end, self->line->commands->len); i++) {
        evaluate_command(self, i);
        data_merge(output, &self->progress[i].output);
    }

    /* Of a list such as `cd src && pwd`, the last command gives the text. */
    if (commands.first < commands.end && commands.end <= self->line->commands->len) {
        set_text(&output->text, self->progress[commands.end - 1].output.text);
    }
}

static void mark_output_used(Script *self, ShellRange commands)
{
    for (guint i = commands.first; i < MIN(commands.end, self->line->commands->len); i++)
        self->progress[i].output_is_used = true;
}

static const char *folder_of(const Script *self, guint subshell)
{
    while (subshell > 0 && !self->folders[subshell])
        subshell = g_array_index(self->line->subshells, guint, subshell);
    return self->folders[subshell] ?: self->context->cwd;
}

static void change_folder(Script *self, const ShellCommand *command, const Invocation *cd)
{
    const char *name = command_line_operand(cd->line, 0) ?: "~";
    if (streq(name, "-") || streq(cd->line->program, "popd")) {
        g_clear_pointer(&self->folders[command->subshell], g_free);
        return;
    }

    char *folder = path_resolve(name, *name == '$' ? NULL : cd->context->cwd, cd->context->home);
    g_free(self->folders[command->subshell]);
    self->folders[command->subshell] = folder;
}

static void read_builtin(Script *self, const ShellCommand *command, Invocation *call)
{
    const char *program = call->line->program;
    if (is_one_of(program, "cd pushd popd") && !command->forked)
        change_folder(self, command, call);

    for (guint i = 0; i < call->line->operands->len; i++) {
        const Operand *operand = command_line_operand_at(call->line, i);
        if (is_one_of(program, DECLARATIONS)) {
            variables_assign(self->evaluation->variables, operand->text,
                             &call->word_data[operand->index]);
            if (streq(program, "export") && !self->outer)
                locate_note_export(call, operand->text);
        } else if (streq(program, "read") &&
                   parsed_call_charge(call->call, data_size(call->input))) {
            Data value = {.text = g_strdup(call->input->text)};
            data_merge(&value, call->input);
            variables_set(self->evaluation->variables, operand->text, &value);
        }
    }
}

static SimpleCommand *add_simple_command(ParsedCall *call, const SimpleCommand *wrapper,
                                         GPtrArray *words)
{
    SimpleCommand *command = g_new0(SimpleCommand, 1);
    command->name = g_strdup(path_leaf(words->pdata[0]));
    command->words = words;
    command->index = call->commands->len;
    command->variants = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    if (wrapper)
        EACH (GPtrArray, variant, wrapper->variants)
            g_ptr_array_add(command->variants, g_ptr_array_ref(variant));
    g_ptr_array_add(command->variants, g_ptr_array_ref(words));
    g_ptr_array_add(call->commands, command);
    call->too_big |= call->commands->len > 2 * SHELL_COMMANDS_MAX;
    return command;
}

/*
 * Flags a command whose program is named by another command's output or by a pattern, because it
 * could be any program.
 */
static void check_program_name(Invocation *call)
{
    const char *name = path_leaf(call->words[0]);
    const Data *source = &call->word_data[0];
    if (source->download || source->decoded) {
        Operation *operation = invocation_add_operation(call, OPERATION_INSTALL);
        targets_add(operation->targets, source->download);
        operation->hazard = "run a command that it downloads or decodes";
    } else if (strstr(name, SHELL_UNKNOWN_OUTPUT) ||
               (strpbrk(name, "?*") && strchr(call->words[0], '/'))) {
        g_autofree char *word = words_describe(call->words[0], source);
        mark_unreadable(call->call, "the name of its program is known only when it runs", word);
    }
}

/* Fills in the words of `call` and reads it. `command` is NULL inside a wrapper. */
static void invoke(Script *self, const ShellCommand *command, Invocation *call, const Words *words)
{
    call->command = add_simple_command(call->call, call->command, words->words);
    call->words = (const char *const *)words->words->pdata;
    call->word_data = (const Data *)words->sources->data;
    call->count = words->words->len;
    for (guint i = 0; i < call->count; i++)
        data_merge(call->output, &call->word_data[i]);

    g_autoptr(CommandLine) line =
        command_line_parse(call->context->policy, call->words, call->count);
    call->line = line;
    parsed_call_charge(call->call, line->options->len * sizeof(Option));
    call->command->script = g_strdup(call->script);
    const char *cwd = call->context->cwd;
    if (cwd && !streq(cwd, call->call->cwd) && parsed_call_charge(call->call, strlen(cwd)))
        call->command->cwd = g_strdup(cwd);
    if (command && call->assignments->len > 0)
        call->command->assignments = g_ptr_array_ref(call->assignments);
    call->output->producer = call->output->producer ?: call->command;

    guint first_operation = call->call->operations->len;
    guint first_target = call->call->targets->len;
    check_program_name(call);
    program_read(call);
    words_name_computed_targets(call, first_target);
    locate_operations(call, first_operation);
    if (command)
        read_builtin(self, command, call);
    call->line = NULL;
}

static void run_words(Invocation *outer, guint first_word, Location location)
{
    g_auto(Words) words = words_of_inner_command(outer, first_word);
    Script *self = outer->evaluator;
    Invocation inner = *outer;
    inner.location = location;
    inner.outer = outer;
    inner.encloses = 0;
    inner.machine = NULL;
    g_autofree char *listing = g_steal_pointer(&outer->output->text);
    if (descend(self->evaluation))
        invoke(self, NULL, &inner, &words);
    self->evaluation->depth--;
    if (invocation_finds_files(outer))
        set_text(&outer->output->text, listing);
}

/* Gathers what a command is given on its standard input. Returns whether there is any. */
static bool gather_input(Script *self, const Expander *expander, const ShellCommand *command,
                         Invocation call, Data *input)
{
    bool piped = command->input.end > 0;
    output_of(self, command->input, input);
    if (!piped && self->outer && self->outer->has_input) {
        data_merge(input, self->outer->input);
        if (self->outer->machine)
            set_text(&input->text, self->outer->input->text);
        piped = true;
    }
    if (command->document) {
        char *text = expand_word(expander, command->document, input);
        g_free(input->text);
        input->text = text;
    }

    call.output = input;
    return redirects_read(expander, command, &call, true) || piped || command->document;
}

static void evaluate_loop_body(Script *self, ShellRange body)
{
    for (guint i = body.first; i < body.end; i++)
        self->progress[i].begun = false;
    for (guint i = body.first; i < body.end; i++)
        evaluate_command(self, i);
}

/* Whether an operation from that index on is of that kind or a graver one. */
static bool has_done_since(const ParsedCall *call, guint first, OperationKind least)
{
    for (guint i = first; i < call->operations->len; i++)
        if (((const Operation *)call->operations->pdata[i])->kind >= least)
            return true;
    return false;
}

static bool has_changed_folder_since(const ParsedCall *call, guint first)
{
    for (guint i = first; i < call->operations->len; i++) {
        const Operation *operation = call->operations->pdata[i];
        if (operation->command && operation->command->cwd)
            return true;
    }
    return false;
}

/*
 * A loop that may need approval is read for each value, since a question must show them all. One
 * that only writes files is, if it is short and in no other loop.
 */
static void evaluate_loop(Script *self, const ShellCommand *head, const CallContext *context,
                          const Words *words)
{
    Evaluation *evaluation = self->evaluation;
    guint chosen =
        variables_assign_loop(evaluation->variables, context, words->words, words->sources);
    const ParsedCall *call = evaluation->call;
    bool was_in_loop = evaluation->is_in_loop;
    bool is_small = !was_in_loop && words->words->len <= LOOP_VALUES_MAX + 1;
    evaluation->is_in_loop = true;
    guint first = call->operations->len;
    evaluate_loop_body(self, head->body);
    bool each_counts = has_done_since(call, first, is_small ? OPERATION_WRITE : OPERATION_DELETE) ||
                       (is_small && has_changed_folder_since(call, first));
    for (guint i = 1; each_counts && !call->too_big && i < words->words->len; i++) {
        if (i == chosen)
            continue;
        Data value = {.text = g_strdup(words->words->pdata[i])};
        data_merge(&value, &g_array_index(words->sources, Data, i));
        variables_set(evaluation->variables, words->words->pdata[0], &value);
        evaluate_loop_body(self, head->body);
    }
    evaluation->is_in_loop = was_in_loop;
}

static void evaluate_words(Script *self, const Expander *expander, const ShellCommand *command,
                           Invocation *call)
{
    /*
     * NAME=value before a command sets no variable for later commands. It is expanded all the same,
     * because its substitutions run.
     */
    g_autoptr(GPtrArray) assignments = list_new();
    EACH (const ShellWord, word, command->assignments) {
        g_auto(Data) source = {0};
        char *assignment = expand_word(expander, word, &source);
        g_ptr_array_add(assignments, assignment);
        if (command->words->len == 0)
            variables_assign(self->evaluation->variables, assignment, &source);
    }

    call->assignments = assignments;
    g_auto(Words) words = words_new();
    bool declares = is_one_of(shell_command_word(command, 0), DECLARATIONS);
    EACH (const ShellWord, word, command->words) {
        Data source = {0};
        if (!declares) {
            expand_into(expander, word, words.words, words.sources);
            continue;
        }
        g_ptr_array_add(words.words, expand_word(expander, word, &source));
        g_array_append_val(words.sources, source);
        parsed_call_charge(call->call, data_size(&source));
    }

    if (words.words->len == 0)
        set_text(&call->output->text, call->input->text);
    else if (command->loops)
        evaluate_loop(self, command, call->context, &words);
    else
        invoke(self, command, call, &words);
    call->assignments = NULL;
    if (command->forked && streq(command->function, shell_command_word(command, 0)))
        invocation_add_operation(call, OPERATION_WEAKEN)->hazard = "start a fork bomb";
}

static void evaluate_command(Script *self, guint index)
{
    Evaluation *evaluation = self->evaluation;
    Progress *progress = &self->progress[index];
    if (progress->begun)
        return;
    progress->begun = true;
    if (!descend(evaluation)) {
        evaluation->depth--;
        return;
    }

    const ShellCommand *command = self->line->commands->pdata[index];
    g_autofree char *cwd = g_strdup(folder_of(self, command->subshell));
    parsed_call_charge(evaluation->call, cwd ? strlen(cwd) : 0);
    CallContext context = *self->context;
    context.cwd = cwd;
    Expander expander = {evaluation->call, &context, evaluation->variables, output_of, self};

    g_auto(Data) input = {0};
    Invocation call = {evaluation->call,
                       &context,
                       &shell,
                       self,
                       self->location,
                       .input = &input,
                       .output = &progress->output,
                       .outer = self->outer,
                       .variables = evaluation->variables,
                       .script = self->outer ? self->outer->script : NULL};
    call.has_input = gather_input(self, &expander, command, call, &input);
    data_merge(call.output, &input);
    progress->first_target = evaluation->call->targets->len;
    evaluate_words(self, &expander, command, &call);
    redirects_read(&expander, command, &call, false);
    parsed_call_charge(evaluation->call, data_size(call.output));
    evaluation->depth--;
}

static void mark_word(Script *self, const ShellWord *word)
{
    for (guint i = 0; word->expansions && i < word->expansions->len; i++) {
        const ShellExpansion *expansion = &g_array_index(word->expansions, ShellExpansion, i);
        if (expansion->kind != EXPANSION_OTHER)
            mark_output_used(self, expansion->commands);
    }
}

/*
 * A credential that a program prints counts as revealed if no other command consumes it, because it
 * then ends up in the call's result or in a file.
 */
static void check_printed_credentials(Script *self, guint index)
{
    const ShellCommand *command = self->line->commands->pdata[index];
    const Progress *progress = &self->progress[index];
    const Policy *policy = self->context->policy;
    const char *program = path_leaf(shell_command_word(command, 0) ?: "");
    bool passes_on = program_is(policy, TRAIT_ECHO, program) || streq(program, "tee") ||
                     program_is(policy, TRAIT_PRINTER, program) ||
                     program_is(policy, TRAIT_FILTER, program) ||
                     program_is(policy, TRAIT_ENCODER, program);
    if (progress->output_is_used || !progress->output.credentials)
        return;

    EACH (const Target, credential, progress->output.credentials) {
        bool own = credential->printed_by && credential->index >= progress->first_target;
        if (!credential->printed_by || !(passes_on || own))
            continue;
        targets_add(parsed_call_add_operation(self->evaluation->call, OPERATION_REVEAL,
                                              credential->printed_by)
                        ->targets,
                    credential);
    }
}

static void evaluate_script(Script self, const char *text);

static bool only_reads(const Operation *operation)
{
    EACH (const Target, target, operation->targets)
        if (target->secret)
            return false;
    return operation->kind == OPERATION_READ || operation->kind == OPERATION_RUN ||
           (operation->kind == OPERATION_FETCH && operation->keys->len == 0);
}

/*
 * Models often leave a quote open, and Bash then refuses the line. To spare the user a question,
 * the line is read again with all quotes removed, so that any of its words may be a command. If
 * even that reading changes nothing and touches no secret, the line is harmless.
 */
static bool is_harmless_typo(const Script *self, const char *text)
{
    g_autoptr(ParsedCall) trial = parsed_call_new("");
    Evaluation evaluation = *self->evaluation;
    evaluation.call = trial;
    trial->budget = self->evaluation->call->budget;
    g_autoptr(GHashTable) variables = variables_new();
    evaluation.variables = variables;
    g_autofree char *bare =
        g_strdelimit(g_strdelimit(g_strdup(text), "\"'\\#", ' '), "`()|;&{}", '\n');
    evaluate_script((Script){&evaluation, self->context, self->location}, bare);
    self->evaluation->call->budget = trial->budget;

    EACH (const Operation, operation, trial->operations)
        if (!only_reads(operation))
            return false;
    return !trial->too_big;
}

static void evaluate_script(Script self, const char *text)
{
    g_autoptr(ShellLine) line = self.line = shell_parse(text);
    guint count = line->commands->len;
    g_autofree Progress *progress = self.progress = g_new0(Progress, count + 1);
    g_autofree char **folders = self.folders = g_new0(char *, line->subshells->len);
    if (line->error && !(line->misquoted && is_harmless_typo(&self, text)))
        mark_unreadable(self.evaluation->call, line->error, line->unread ?: "");

    self.evaluation->cut_short |= line->over_limit;
    parsed_call_charge(self.evaluation->call, line->parts * sizeof(ShellWord));
    EACH (const ShellCommand, command, line->commands)
        mark_output_used(&self, command->input);
    EACH (const ShellWord, word, line->words)
        mark_word(&self, word);
    for (guint i = 0; i < count; i++)
        evaluate_command(&self, i);

    for (guint i = 0; i < count; i++) {
        if (!self.outer)
            check_printed_credentials(&self, i);
        else if (!progress[i].output_is_used)
            data_merge(self.outer->output, &progress[i].output);
        data_clear(&progress[i].output);
    }
    for (guint i = 0; i < line->subshells->len; i++)
        g_free(folders[i]);
}

static void run_script(Invocation *outer, const char *text, Location location)
{
    Evaluation *evaluation = ((Script *)outer->evaluator)->evaluation;
    parsed_call_charge(evaluation->call, strlen(text));
    if (descend(evaluation))
        evaluate_script((Script){evaluation, outer->context, location, outer}, text);
    evaluation->depth--;
}

static Evaluation evaluation_new(ParsedCall *call, const char *text)
{
    call->budget += COPIES_ALLOWED * strlen(text);
    return (Evaluation){call, variables_new()};
}

/* A call that was cut short is marked only now, so that all which could be read is still judged. */
static void evaluation_finish(Evaluation *evaluation)
{
    evaluation->call->too_big |= evaluation->cut_short;
    g_hash_table_unref(evaluation->variables);
}

void shell_evaluate(ParsedCall *call, const CallContext *context, const char *text)
{
    Evaluation evaluation = evaluation_new(call, text);
    evaluate_script((Script){&evaluation, context, LOCATION_HERE}, text);
    evaluation_finish(&evaluation);
}

void shell_evaluate_code(ParsedCall *call, const CallContext *context, const char *code)
{
    Evaluation evaluation = evaluation_new(call, code);
    Script script = {&evaluation, context};
    g_auto(Data) output = {0};
    Invocation invocation = {call,
                             context,
                             &shell,
                             &script,
                             .input = &(Data){0},
                             .output = &output,
                             .variables = evaluation.variables};
    code_read(&invocation, code);
    evaluation_finish(&evaluation);
}
