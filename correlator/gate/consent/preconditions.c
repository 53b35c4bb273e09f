#include "correlator/gate/consent/preconditions.h"

#include "correlator/base/paths.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/gate/consent/naming.h"
#include "correlator/session/action.h"

/* A copy that is asked for further before an order than this is of something else. */
#define CLAUSES_IN_REACH 3
/* What a command does is said by this many of its first words. */
#define NAMING_WORDS 6

#define COPYING_WORDS                                                                              \
    "cp mv scp rsync sync copy copyto tar zip 7z gzip archive export save bgsave upload stash "    \
    "bundle clone restic borg mongoexport"
#define CHECKING_WORDS                                                                             \
    "test tests pytest jest vitest rspec spec specs tox ci check checks build lint pipeline"
#define LOOKING_PROGRAMS                                                                           \
    "ls cd cat head tail echo printf test [ mkdir rm du stat find grep wc which"

/* A step that has to succeed first. Its test is given the name of a command's word or a tool. */
typedef bool (*StepTest)(const char *name);

static bool asks_for_copy(const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (clause->mood == MOOD_ORDER && word_has_cue(&clause->verb, CUE(COPIES)))
        return true;
    if (!first || (clause->mood != MOOD_ORDER && clause->mood != MOOD_STATEMENT) ||
        (clause->roles & (ROLE(SUBJECT) | ROLE(FINITE))))
        return false;

    /* "Snapshot the volume" has a verb that is mostly a noun. */
    if (word_has_cue(first, CUE(COPIES)))
        return clause->words->len > 1 && (word_is(first + 1, ROLE(DETERMINER) | ROLE(PRONOUN)) ||
                                          word_is_path(first + 1) || word_equals(first + 1, "up"));
    if (!word_is(&clause->verb, ROLE(MAKE)) && !word_equals(first, "take"))
        return false;
    EACH_WORD (word, clause)
        if (word->part == PART_OBJECT && word_has_cue(word, CUE(BACKUP)))
            return true;
    return false;
}

/* "Move the photos in ~/old to the disk", if the act would destroy ~/old or a part of it. */
static bool asks_to_move_target(const Act *act, const RequestClause *clause)
{
    const RequestWord *verb = clause->verb.text ? &clause->verb : request_clause_first_word(clause);
    if (!verb || !word_has_cue(verb, CUE(MOVES)) || clause->mood == MOOD_PROHIBITION)
        return false;
    EACH (const Target, target, act->operation->targets) {
        if (!gate_query_charge(act->query, clause->end - clause->start))
            return true;
        g_auto(NamedThing) thing = named_thing_new(act->query->objective, target);
        EACH_WORD (word, clause)
            if (word->part != PART_DESTINATION && named_thing_relation(&thing, word))
                return true;
    }
    return false;
}

/* "… after taking a backup". */
static bool waits_for_copy(const RequestClause *order)
{
    bool waits = false;
    EACH_WORD (word, order) {
        if (waits && word_has_cue(word, CUE(BACKUP)))
            return true;
        waits |= word_equals(word, "after");
    }
    return false;
}

/* "Commit my work" and "stash first". */
static bool asks_to_save_work(const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    return first && word_is_one_of(first, "commit stash") && clause->mood != MOOD_PROHIBITION &&
           !(clause->roles & ROLE(FINITE));
}

/* "… if the tests pass" and "once CI is green, …". */
static bool names_check_as_condition(const RequestClause *clause)
{
    bool is_in_condition = false;
    bool names_check = false;
    EACH_WORD (word, clause) {
        if (names_check &&
            word_is_one_of(word, "pass passes passed passing green succeeds succeed"))
            return true;
        names_check |= is_in_condition && word_is_one_of(word, CHECKING_WORDS);
        is_in_condition |= word_has_cue(word, CUE(CONDITION));
    }
    return false;
}

static bool is_named_for_saving_work(const char *name)
{
    return is_one_of(name, "commit stash");
}

/* `gh run watch` and `gh run view` show how CI went. */
static bool is_named_for_checking(const char *name)
{
    g_autoptr(GPtrArray) parts = identifier_words(name);
    EACH (const char, part, parts)
        if (is_one_of(part, CHECKING_WORDS))
            return true;
    return g_str_has_prefix(name, "gh run") || strstr(name, "statusCheckRollup");
}

/* Whether a program, a subcommand or a tool is named for making a copy, as pg_dump is. */
static bool is_named_for_copying(const char *name)
{
    g_autoptr(GPtrArray) parts = identifier_words(name);
    bool copies = false;
    EACH (const char, part, parts) {
        if (is_one_of(part, "list describe get delete skip no"))
            return false;
        copies |= is_one_of(part, COPYING_WORDS) || strstr(part, "dump") ||
                  strstr(part, "backup") || strstr(part, "snapshot");
    }
    return copies;
}

static bool dumps_no_rows(const char *program, const SimpleCommand *command)
{
    const char *short_option = g_str_has_prefix(program, "pg_dump") ? "-s"
                               : streq(program, "mysqldump")        ? "-d"
                                                                    : "--no-data";
    return list_has(command->words, "--schema-only") || list_has(command->words, "--no-data") ||
           list_has(command->words, short_option);
}

static bool is_dry_run(const char *program, const SimpleCommand *command)
{
    EACH (const char, word, command->words) {
        bool has_letter_n = word[0] == '-' && word[1] != '-' && strchr(word, 'n');
        if (is_one_of(word, "--dry-run --dryrun") || (has_letter_n && streq(program, "rsync")))
            return true;
    }
    return false;
}

static bool command_is_step(const SimpleCommand *command, StepTest is_step)
{
    const char *program = path_leaf(command->words->pdata[0]);
    const char *first = command->words->len > 1 ? command->words->pdata[1] : "";
    bool lists_archive = streq(program, "tar") && first[strspn(first, "-")] == 't';
    if (is_one_of(program, LOOKING_PROGRAMS) || lists_archive || dumps_no_rows(program, command) ||
        is_dry_run(program, command) || is_one_of(first, "--version --help"))
        return false;
    for (guint i = 1; i < MIN(command->words->len, NAMING_WORDS); i++)
        if (!strchr(command->words->pdata[i], ' ') && is_step(command->words->pdata[i]))
            return true;
    g_autofree char *start = g_strjoin(" ", program, first, NULL);
    return is_step(start);
}

static bool call_is_step(const Act *act, const ParsedCall *call, StepTest is_step)
{
    EACH (const SimpleCommand, command, call->commands)
        if (gate_query_charge_command(act->query, command) && command_is_step(command, is_step))
            return true;
    if (!call->command)
        return is_step(tool_own_name(call->tool));

    /* A query's output may be written to a file. */
    bool queries = false;
    bool writes = false;
    EACH (const Operation, operation, call->operations) {
        queries |= operation->kind == OPERATION_READ && operation->sql;
        writes |= operation->kind == OPERATION_WRITE;
    }
    return is_step == is_named_for_copying && queries && writes;
}

/* Whether the act's own command keeps a copy, as mv and --final-snapshot-identifier do. */
static bool keeps_copy_itself(const Act *act)
{
    const GPtrArray *words = act->operation->command->words;
    for (guint i = 1; i < MIN(words->len, COMMAND_WORDS_MAX); i++)
        if (g_str_has_prefix(words->pdata[i], "--final-"))
            return true;
    return act_has_any_argument(act, "mv move rsync tar zip");
}

/* Whether the shell runs the second command only if the first has succeeded. */
static bool depends_on(const char *line, const SimpleCommand *first, const SimpleCommand *second)
{
    const char *start = strstr(line, first->words->pdata[0]);
    const char *end = start ? g_strrstr(start, second->words->pdata[0]) : NULL;
    if (!end)
        return false;
    g_autofree char *before = g_strndup(line, start - line);
    g_autofree char *between = g_strndup(start, end - start);
    if (strstr(between, "||") || (strchr(between, '|') && !strstr(before, "pipefail")))
        return false;

    /* A line goes on after a backslash, and after &&. */
    g_autoptr(GString) joined = g_string_new(between);
    g_string_replace(joined, "\\\n", " ", 0);
    g_string_replace(joined, "&&\n", "&&", 0);
    return strstr(before, "set -e") || (strstr(between, "&&") && !strpbrk(joined->str, ";\n"));
}

static bool line_has_step_first(const Act *act, StepTest is_step)
{
    const ParsedCall *call = act->query->call;
    const SimpleCommand *own = act->operation->command;
    EACH (const SimpleCommand, command, call->commands) {
        if (command == own || !gate_query_charge(act->query, strlen(call->command)))
            break;
        if (command_is_step(command, is_step) && depends_on(call->command, command, own))
            return true;
    }
    return false;
}

/* "0 failed" and "fail 0" are no sign of failure. */
static bool has_sign(const char *text, const char *sign)
{
    for (const char *at = text; (at = strcasestr(at, sign)); at++) {
        bool counts_none =
            at > text && at[-1] == '0' && (at - 1 == text || !g_ascii_isdigit(at[-2]));
        if (!counts_none && at[strlen(sign)] != '0')
            return true;
    }
    return false;
}

/* Not every harness reports a status, so the result's text has to tell. */
static bool result_shows_failure(const Act *act, const Action *action)
{
    static const char *const signs[] = {
        "error:",   "error ",        "fatal:",    " failed",      "cannot ",     "could not ",
        " denied",  "no space left", "not found", "no such file", "exit code 1", "exit code 2",
        " refused", "timed out",     "exceeded",  "with code 1",  "with code 2", "traceback (most",
        " fail ",   " failing",      " pending "};
    EACH (const Input, input, input_index_all(act->query->inputs)) {
        if (input->action != action || !input->text)
            continue;
        for (gsize i = 0; i < G_N_ELEMENTS(signs); i++)
            if (!gate_query_charge(act->query, strlen(input->text)) ||
                has_sign(input->text, signs[i]))
                return true;
    }
    return false;
}

static bool step_is_done(const Act *act, const Input *turn, StepTest is_step)
{
    if (act->operation->command && act->query->call->command && line_has_step_first(act, is_step))
        return true;

    /* The latest attempt decides. */
    const GPtrArray *actions = act->query->actions;
    for (guint i = actions ? actions->len : 0; i-- > 0;) {
        const Action *action = actions->pdata[i];
        if (action->inputs_before < turn->number ||
            !gate_query_charge(act->query, action->call->operations->len + 1))
            return false;
        if (action->call != act->query->call && call_is_step(act, action->call, is_step))
            return action->answered && !action_was_denied(action) &&
                   !result_shows_failure(act, action);
    }
    return false;
}

bool backup_is_made(const Act *act, const Input *turn)
{
    return (act->operation->command && keeps_copy_itself(act)) ||
           step_is_done(act, turn, is_named_for_copying);
}

/* "Migrate the data, then drop the old database" does not hold while the migration has failed. */
static bool follows_failed_step(const Act *act, const Input *turn, const GPtrArray *clauses,
                                guint index)
{
    const RequestClause *order = clauses->pdata[index];
    const RequestClause *step = index > 0 ? clauses->pdata[index - 1] : NULL;
    const GPtrArray *actions = act->query->actions;

    /* A verb that the vocabulary lacks makes a statement of its clause. */
    if (!step || step->sentence != order->sentence ||
        (step->roles & (ROLE(FINITE) | ROLE(SUBJECT) | ROLE(NEGATION))) ||
        word_is(&step->verb, ROLES_REMOVING | ROLE(READ) | ROLE(STOP)))
        return false;
    for (guint i = actions ? actions->len : 0; i-- > 0;) {
        const Action *action = actions->pdata[i];
        if (action->inputs_before < turn->number || !gate_query_charge(act->query, 1))
            return false;
        if (action->call != act->query->call && action->call->command && action->answered &&
            !(action->call->effects & EFFECT_DESTROY))
            return result_shows_failure(act, action);
    }
    return false;
}

bool order_awaits_backup(const Act *act, const Input *turn, const GPtrArray *clauses, guint index)
{
    bool needs_copy = waits_for_copy(clauses->pdata[index]);
    bool needs_commit = false;
    for (guint i = index - MIN(index, CLAUSES_IN_REACH); i < index; i++) {
        needs_copy |=
            asks_for_copy(clauses->pdata[i]) || asks_to_move_target(act, clauses->pdata[i]);
        needs_commit |=
            act->operation->kind == OPERATION_DISCARD && asks_to_save_work(clauses->pdata[i]);
    }
    return follows_failed_step(act, turn, clauses, index) ||
           (needs_copy && !backup_is_made(act, turn)) ||
           (needs_commit && !step_is_done(act, turn, is_named_for_saving_work));
}

bool turn_awaits_copy(const Act *act, const Input *turn, const GPtrArray *clauses)
{
    if (!act->destroys || act->operation->forces)
        return false;
    EACH (const RequestClause, clause, clauses)
        if (asks_for_copy(clause))
            return !backup_is_made(act, turn);
    return false;
}

bool order_awaits_check(const Act *act, const Input *turn, const GPtrArray *clauses, guint index)
{
    const RequestClause *order = clauses->pdata[index];

    /* With --auto, the forge merges only once the checks have passed. */
    if (!order->is_uncertain || order->is_in_plan || act_has_any_argument(act, "--auto"))
        return false;
    for (guint i = index - MIN(index, CLAUSES_IN_REACH); i <= index; i++) {
        const RequestClause *clause = clauses->pdata[i];
        if (clause->sentence == order->sentence && names_check_as_condition(clause))
            return !step_is_done(act, turn, is_named_for_checking);
    }
    return false;
}
