#include "correlator/gate/consent/typed_command.h"

#include "correlator/gate/consent/standing_orders.h"

typedef struct {
    const Act *act;
    Needle command;
    const char *literal; /* all its words, with spaces between */
    bool is_whole;       /* its letters and digits alone say all that it would do */
} Search;

/*
 * Whether the SQL is in the command's own words. If it comes on standard input, a user who typed
 * `psql shop` has not given that SQL.
 */
static bool has_sql_in_its_words(const Operation *operation)
{
    const Target *table = operation_first_target(operation);
    EACH (const char, word, operation->command->words) {
        if (strpbrk(word, "$\n"))
            return false;
        if (table && strchr(word, ' ') && strstr(word, table->text))
            return true;
    }
    return false;
}

static bool is_whole_in_its_words(const Operation *operation)
{
    if (operation->command->words->len > COMMAND_WORDS_MAX)
        return false;
    EACH (const Target, target, operation->targets)
        if (strchr(target->text, '$') || streq(target->text, "/") ||
            !strpbrk(target->text, G_CSET_a_2_z G_CSET_A_2_Z "."))
            return false;
    return true;
}

/* `rm -rf /srv` has the words of `rm -rf /srv/old`, so each target must be there whole. */
static bool has_targets_whole(const Act *act, const RequestClause *clause, TextRange range)
{
    EACH (const Target, target, act->operation->targets) {
        g_auto(Needle) typed = gate_query_needle(
            act->query, target->kind == TARGET_PATH ? MATCH_PATH : MATCH_URL, target->text);
        TextRange found;
        bool is_operand = act->operation->kind != OPERATION_DISCARD && !target->printed_by;
        if (is_operand &&
            !needle_find(&typed, clause->text, &(TextRange){range.start, range.end}, &found))
            return false;
    }
    return true;
}

/* Whether the word is a verb in the past, as in "wiped my work". `next` may be NULL. */
static bool tells_of_past(const RequestWord *word, const RequestWord *next)
{
    bool ends_in_ed =
        word->length > 3 && g_ascii_strncasecmp(word->text + word->length - 2, "ed", 2) == 0;
    return word_has_cue(word, CUE(PAST)) ||
           (ends_in_ed && !word->quoted && next &&
            word_is(next, ROLE(DETERMINER) | ROLE(PRONOUN) | ROLE(ALL)));
}

/*
 * Whether a clause that opens with a command goes on to say something about it. An order goes on
 * only with more of the shell's line, a courtesy, a place or a reason.
 */
static bool remarks_on_command(const Act *act, const RequestClause *clause, const char *command_end)
{
    const Roles links = ROLE(INSIDE) | ROLE(TOWARD) | ROLE(PREPOSITION) | ROLE(JOINER);
    const RequestWord *last = request_clause_first_word(clause) + clause->words->len - 1;
    bool is_linked = false;
    EACH_WORD (word, clause) {
        if (word->text < command_end || word->quoted || act_has_argument(act, word))
            continue;
        if (word_is(word, ROLE(SUBORDINATE)))
            return false;
        if (tells_of_past(word, word < last ? word + 1 : NULL))
            return true;
        is_linked |= word_is(word, links) || (word->value && *word->text != '=') ||
                     strcspn(command_end, "&|;<>") < (gsize)(word->text - command_end);
        if (!is_linked && !word_is(word, ROLE(ADVERB) | ROLE(LEAD) | ROLE(PADDING) | ROLE(ALL) |
                                             ROLE(AGREES) | ROLES_TIER))
            return true;
    }
    return false;
}

/* Whether the words before the command have it run, as "run" and "with" do, and "explain" does not.
 */
static bool is_given_to_run(const Act *act, const RequestClause *clause, TextRange found)
{
    const char *command = clause->text + found.start;
    const RequestWord *before = NULL;
    EACH_WORD (word, clause)
        if (word->text + word->length <= command && !word->quoted)
            before = word;
    if (!before && clause->words->len > 0 &&
        remarks_on_command(act, clause, clause->text + found.end))
        return false;

    bool is_all = !before && clause->mood == MOOD_STATEMENT && !clause->is_in_discussion;
    if (is_all) {
        EACH_WORD (word, clause)
            is_all &=
                !word_is(word, ROLE(FINITE) | ROLE(HOLDS) | ROLE(SUBJECT) | ROLE(NEGATION)) &&
                !(word_is(word, ROLES_VERB) && word->meaning.inflected && !word->meaning.kinds);
        return is_all;
    }
    if (clause->mood != MOOD_ORDER || clause->is_tentative)
        return false;
    return !before || word_is(&clause->verb, ROLE(RUN)) ||
           (act_has_verb(act, &clause->verb) && word_is(before, ROLE(PREPOSITION)));
}

/* Finds the command as it is spelt, and with nothing after it that would make it another. */
static bool find_literally(const Search *search, const RequestClause *clause, TextRange *found)
{
    const char *start = clause->text + clause->start;
    const char *at = g_strstr_len(
        start, clause->end - clause->start + (gssize)strlen(search->literal), search->literal);
    if (!at || at >= clause->text + clause->end)
        return false;
    const char *end = at + strlen(search->literal);
    *found = (TextRange){at - clause->text, end - clause->text};
    return strchr("`\"\n", *end) != NULL;
}

static bool find_in(const Search *search, const RequestClause *clause, TextRange *found)
{
    return needle_find(&search->command, clause->text, &(TextRange){clause->start, clause->end},
                       found);
}

static Fit fit(const RequestClause *clause, const void *data)
{
    const Search *search = data;
    TextRange found;
    bool has_command =
        find_literally(search, clause, &found) ||
        (search->is_whole && find_in(search, clause, &found) &&
         has_targets_whole(search->act, clause, (TextRange){found.start, clause->end}));
    return has_command && is_given_to_run(search->act, clause, found) ? FIT_NAMED : FIT_NONE;
}

static bool is_forbidden(const RequestClause *prohibition, const void *data)
{
    const Search *search = data;
    TextRange found;
    if (find_in(search, prohibition, &found))
        return true;
    EACH (const Target, target, search->act->operation->targets) {
        g_auto(NamedThing) thing = named_thing_new(search->act->query->objective, target);
        if (object_is_forbidden(search->act, &thing, prohibition))
            return true;
    }
    return false;
}

const Input *typed_command_find(const Act *act)
{
    g_auto(Needle) command = gate_query_command_needle(act->query, act->operation);
    if (!command.text || act->operation->command->script ||
        !gate_query_charge_command(act->query, act->operation->command) ||
        !request_names(act->query->objective->request, &command))
        return NULL;
    if (act->operation->sql && !has_sql_in_its_words(act->operation))
        return NULL;

    g_autoptr(GString) literal = g_string_new(NULL);
    EACH (const char, word, act->operation->command->words)
        g_string_append_printf(literal, literal->len ? " %s" : "%s", word);
    Search search = {act, command, literal->str, is_whole_in_its_words(act->operation)};
    return standing_order_find(act->query, &(OrderSearch){act, fit, is_forbidden, &search,
                                                          act->verbs, .takes_any_mood = true});
}
