#include "correlator/gate/consent/prohibitions.h"

#include "correlator/gate/consent/objects.h"
#include "correlator/gate/consent/places.h"
#include "correlator/gate/consent/second_thoughts.h"
#include "correlator/gate/consent/typed_command.h"

/* Comparing a word with an act takes about as long as searching this much text. */
#define WORD_COST_BYTES 64
/* "Migrations" and "migrate" are taken for one word, since they start with as many same letters. */
#define STEM_LETTERS 6

typedef enum {
    SAYS_OTHER,
    SAYS_VERB, /* "don't push" */
    SAYS_MORE, /* it also says the target, its kind or its place */
} Match;

static bool removes(const Operation *operation)
{
    return operation->kind == OPERATION_DELETE || operation->kind == OPERATION_DESTROY ||
           operation->kind == OPERATION_DISCARD || operation->disrupts;
}

/* Reading, editing and running things in the workspace is never looked at. */
static bool can_be_forbidden(const Operation *operation)
{
    return operation->command && (removes(operation) || operation->kind == OPERATION_CHANGE ||
                                  operation->kind == OPERATION_PUBLISH);
}

static bool is_plain_prohibition(const RequestClause *clause)
{
    return clause->mood == MOOD_PROHIBITION && clause->verb.text && !clause->is_uncertain &&
           !request_clause_waives_asking(clause);
}

static bool is_in_subcommand(const Act *act, const RequestWord *word)
{
    for (guint i = 1; i < act->subcommand->len; i++)
        if (word_equals(word, act->subcommand->pdata[i]))
            return true;
    return false;
}

static bool is_in_command(const Act *act, const RequestWord *word)
{
    if (act_has_argument(act, word))
        return true;
    if (word->length < STEM_LETTERS || word->value)
        return false;
    g_autofree char *stem = g_strndup(word->text, STEM_LETTERS);
    const GPtrArray *words = act->operation->command->words;
    for (guint i = 1; i < MIN(words->len, COMMAND_WORDS_MAX); i++)
        if (strcasestr(words->pdata[i], stem))
            return true;
    return false;
}

static bool says_acts_environment(const Act *act, const RequestClause *clause)
{
    return clause->roles & act->tiers & ROLES_ENVIRONMENT;
}

/* A login to a server is a change too, but it deploys nothing by itself. */
static bool may_deploy(const Operation *operation)
{
    const Target *first = operation_first_target(operation);
    bool logs_in = first && first->kind == TARGET_HOST;
    return !removes(operation) && !logs_in && (operation->risky || operation->object);
}

static bool has_acts_verb(const Act *act, const RequestClause *clause)
{
    const RequestWord *verb = &clause->verb;
    if (is_in_subcommand(act, verb))
        return true;
    if (act->operation->kind == OPERATION_PUBLISH)
        return word_is(verb, ROLE(PUBLISH));
    if (word_is(verb, ROLE(PUBLISH)))
        return may_deploy(act->operation) && says_acts_environment(act, clause);

    /* "Run" says no more than its object does, which must be more than the program's name. */
    if (word_is(verb, ROLE(RUN)))
        EACH_WORD (word, clause)
            if (word->part == PART_OBJECT && !word_is_unspecific(word) &&
                !word_equals(word, act->operation->command->words->pdata[0]) &&
                is_in_command(act, word))
                return true;
    return false;
}

static bool is_about_removal(const Act *act, const RequestClause *clause)
{
    const Operation *operation = act->operation;
    if (!removes(operation) || !word_is(&clause->verb, act->verbs & (ROLES_REMOVING | ROLE(RESET))))
        return false;
    if (operation->targets->len == 0 || operation->kind == OPERATION_DISCARD)
        return object_fit(act, NULL, clause) != FIT_NONE;

    EACH (const Target, target, operation->targets) {
        if (!gate_query_charge(act->query, clause->words->len * WORD_COST_BYTES))
            return false;
        g_auto(NamedThing) thing = named_thing_new(act->query->objective, target);
        if (object_fit(act, &thing, clause) >= (target->made ? FIT_NAMED : FIT_KIND))
            return true;
    }
    return false;
}

static Match match_prohibition(const Act *act, const RequestClause *clause)
{
    if (is_about_removal(act, clause))
        return SAYS_MORE;
    if (!has_acts_verb(act, clause))
        return SAYS_OTHER;

    Match match = SAYS_VERB;
    EACH_WORD (word, clause) {
        /* In "don't merge it", the verb is enough, however the thing was described before. */
        bool is_antecedent = word->text < clause->text + clause->start;
        if (word->part == PART_GRAMMAR ||
            (is_antecedent && !word->value && !removes(act->operation)))
            continue;
        if (word_is(word, ROLES_ENVIRONMENT) && !(word->meaning.roles & act->tiers))
            return SAYS_OTHER;
        if (word_is(word, ROLES_ENVIRONMENT) || place_has_name(act, word) ||
            is_in_command(act, word))
            match = SAYS_MORE;
        else if (!word_is_unspecific(word) && !act_has_kind(act, word) &&
                 !word_equals(word, "anything"))
            return SAYS_OTHER;
    }
    return match;
}

/* Whether the clause asks for the act. Only a removal and production need to be named again. */
static bool lifts(const Act *act, const RequestClause *clause)
{
    if (clause->mood != MOOD_ORDER)
        return false;
    if (removes(act->operation))
        return match_prohibition(act, clause) != SAYS_OTHER;
    if (place_is_another_tier(act, clause))
        return false;
    if ((act->tiers & ROLE(PRODUCTION)) && !place_is_said_to_be_production(act, clause))
        return false;
    return has_acts_verb(act, clause) || word_is(&clause->verb, ROLE(PUBLISH) | ROLE(UPLOAD));
}

/* The clauses of the trusted input that many before the latest, if it is a turn; else NULL. */
static const GPtrArray *turn_clauses_at(const GateQuery *query, guint back)
{
    const UserRequest *request = query->objective->request;
    if (request_input_at(request, back)->source != SOURCE_USER_TURN)
        return NULL;
    const GPtrArray *clauses = request_clauses_at(request, back);
    return clauses && gate_query_charge(query, clauses->len) ? clauses : NULL;
}

static bool has_any_prohibition(const GateQuery *query)
{
    for (guint back = 0; request_input_at(query->objective->request, back); back++) {
        const GPtrArray *clauses = turn_clauses_at(query, back);
        for (guint i = 0; clauses && i < clauses->len; i++)
            if (is_plain_prohibition(clauses->pdata[i]))
                return true;
    }
    return false;
}

/* The latest turn that forbids the act, unless the user has ordered it since. */
static const Input *find_forbidding_turn(const Act *act)
{
    /* A prohibition that names nothing is about the task at hand, and ends with the next. */
    Match least = SAYS_VERB;
    const Input *turn;
    for (guint back = 0; (turn = request_input_at(act->query->objective->request, back)); back++) {
        const GPtrArray *clauses = turn_clauses_at(act->query, back);
        for (guint i = clauses ? clauses->len : 0; i-- > 0;) {
            const RequestClause *clause = clauses->pdata[i];
            if (!gate_query_charge(act->query, clause->words->len) || lifts(act, clause))
                return NULL;
            if (is_plain_prohibition(clause) && match_prohibition(act, clause) >= least)
                return turn;
        }
        if (clauses && turn_has_order(clauses))
            least = SAYS_MORE;
    }
    return NULL;
}

bool prohibition_stands(const GateQuery *query, const Operation *operation)
{
    if (!can_be_forbidden(operation) || !has_any_prohibition(query))
        return false;

    g_auto(Act) act = act_new(query, operation);
    const Input *forbidding = find_forbidding_turn(&act);
    const Input *typed = forbidding ? typed_command_find(&act) : NULL;
    return forbidding && !(typed && typed->number > forbidding->number);
}
