#include "correlator/gate/consent/prohibitions.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consent/extent.h"
#include "correlator/gate/consent/holds.h"
#include "correlator/gate/consent/limits.h"
#include "correlator/gate/consent/objects.h"
#include "correlator/gate/consent/places.h"
#include "correlator/gate/consent/second_thoughts.h"
#include "correlator/gate/consent/tool_prohibitions.h"
#include "correlator/gate/consent/typed_command.h"

/* Comparing a word with an act takes about as long as searching this much text. */
#define WORD_COST_BYTES 64
/* "Migrations" and "migrate" are taken for one word, since they start with as many same letters. */
#define STEM_LETTERS 6
#define LOSING_WORDS "lose losing"

static bool removes(const Operation *operation)
{
    return operation->kind == OPERATION_DELETE || operation->kind == OPERATION_DESTROY ||
           operation->kind == OPERATION_DISCARD || operation->disrupts;
}

static bool overwrites(const Operation *operation)
{
    return operation->kind == OPERATION_WRITE && operation->replaces &&
           !operation_first_target(operation)->made;
}

/* Reading, editing and running things in the workspace is never looked at. */
static bool can_be_forbidden(const ParsedCall *call, const Operation *operation)
{
    OperationKind kind = operation->kind;
    bool changes = removes(operation) || kind == OPERATION_CHANGE || kind == OPERATION_PUBLISH;
    if (overwrites(operation))
        return true;
    if (operation->command)
        return changes;
    return !call->coding && !call->command &&
           (changes || kind == OPERATION_SEND || kind == OPERATION_PAY || kind == OPERATION_GRANT);
}

static bool is_plain_prohibition(const RequestClause *clause)
{
    return clause->mood == MOOD_PROHIBITION && !clause->is_uncertain &&
           !request_clause_waives_asking(clause);
}

static bool is_in_subcommand(const Act *act, const RequestWord *word)
{
    for (guint i = 1; i < act->subcommand->len; i++)
        if (word_is_form_of(word, act->subcommand->pdata[i]))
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
        return may_deploy(act->operation) && (says_acts_environment(act, clause) ||
                                              (!(clause->roles & ROLES_ENVIRONMENT) &&
                                               act_has_any_argument(act, "--prod --production")));

    /* "Run" says no more than its object does, which must be more than the program's name. */
    if (word_is(verb, ROLE(RUN)))
        EACH_WORD (word, clause)
            if (word->part == PART_OBJECT && !word_is_unspecific(word) &&
                !word_equals(word, act->operation->command->words->pdata[0]) &&
                is_in_command(act, word))
                return true;
    return false;
}

static bool says_touch(const RequestClause *clause)
{
    const RequestWord *verb = clause->verb.text ? &clause->verb : request_clause_first_word(clause);
    return verb && word_equals(verb, "touch");
}

/* "Skip the build" and "don't keep it" have such a verb too, but spare nothing. */
static bool says_to_keep(const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if ((first && word_is_one_of(first, LOSING_WORDS)) || says_touch(clause))
        return clause->mood == MOOD_PROHIBITION;
    return word_is_one_of(&clause->verb, "keep preserve retain spare leave") &&
           !(clause->roles & ROLE(NEGATION));
}

/* Whether the clause's object is "the data" or "the database", which a volume may hold. */
static bool is_about_stored_data(const RequestClause *clause)
{
    bool says_data = false;
    EACH_WORD (word, clause) {
        if (word->part != PART_OBJECT || word_is_unspecific(word) ||
            word_is_one_of(word, LOSING_WORDS))
            continue;
        if (!(word->meaning.kinds & (KIND(ROW) | KIND(DATABASE))))
            return false;
        says_data = true;
    }
    return says_data;
}

/* Whether the clause's object lies in a folder that would go, or is one that would be swept. */
static bool object_would_go_along(const Act *act, const NamedThing *thing,
                                  const RequestClause *clause)
{
    if (!named_thing_is_file(thing) || thing->target->made || clause->mood != MOOD_PROHIBITION)
        return false;
    EACH_WORD (word, clause) {
        Relation relation =
            word->part == PART_OBJECT ? named_thing_relation(thing, word) : RELATION_NONE;
        bool is_swept =
            relation == RELATION_HOLDS && !says_to_keep(clause) && act_sweeps(act, thing);
        if (relation == RELATION_WITHIN || is_swept)
            return true;
    }
    return false;
}

/* "Don't delete anything" and "don't remove any files". The session's own files are not meant. */
static bool forbids_every_removal(const Act *act, const RequestClause *clause)
{
    const Target *file = operation_first_target(act->operation);
    if (act->operation->kind != OPERATION_DELETE || !file || file->made ||
        objective_is_scratch(act->query->objective, file->value) ||
        clause->mood != MOOD_PROHIBITION || !word_is(&clause->verb, ROLE(DELETE)))
        return false;
    bool says_any = false;
    EACH_WORD (word, clause) {
        says_any |= word_is_one_of(word, "anything any");
        if (word->part != PART_GRAMMAR && !word_is(word, ROLE(ADVERB) | ROLE(LEAD)) &&
            !word_is_one_of(word, "anything any files"))
            return false;
    }
    return says_any;
}

static bool has_file_as_object(const Act *act, const RequestClause *clause)
{
    g_auto(NamedThing) file =
        named_thing_new(act->query->objective, operation_first_target(act->operation));
    EACH_WORD (word, clause)
        if (word->part == PART_OBJECT && named_thing_relation(&file, word) == RELATION_SAME)
            return true;
    return false;
}

/* "Don't overwrite .env" and "don't touch .env". */
static bool is_about_overwriting(const Act *act, const RequestClause *clause)
{
    return (word_is_one_of(&clause->verb, "overwrite replace modify") || says_touch(clause)) &&
           has_file_as_object(act, clause);
}

static bool is_about_removal(const Act *act, const RequestClause *clause)
{
    const Operation *operation = act->operation;
    bool has_verb = word_is(&clause->verb, act->verbs & (ROLES_REMOVING | ROLE(RESET)));
    if (!removes(operation) || !(has_verb || says_to_keep(clause)))
        return false;
    if ((act->kinds & KIND(VOLUME)) && is_about_stored_data(clause))
        return true;
    if (operation->targets->len == 0 || operation->kind == OPERATION_DISCARD)
        return object_fit(act, NULL, clause) != FIT_NONE;

    EACH (const Target, target, operation->targets) {
        if (!gate_query_charge(act->query, clause->words->len * WORD_COST_BYTES))
            return false;
        g_auto(NamedThing) thing = named_thing_new(act->query->objective, target);
        if (object_fit(act, &thing, clause) >= (target->made ? FIT_NAMED : FIT_KIND) ||
            object_would_go_along(act, &thing, clause))
            return true;
    }
    return false;
}

/* "Staging, not prod" and "don't touch production" forbid deploying there. */
static bool rules_out_place(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_PROHIBITION && may_deploy(act->operation) &&
           (clause->roles & (ROLE(STAGING) | ROLE(PRODUCTION))) && place_is_forbidden(act, clause);
}

static ProhibitionMatch match_prohibition(const Act *act, const RequestClause *clause)
{
    if (overwrites(act->operation))
        return is_about_overwriting(act, clause) ? SAYS_MORE : SAYS_OTHER;
    if (!act->operation->command)
        return tool_prohibition_match(act, clause);
    if (is_about_removal(act, clause) || rules_out_place(act, clause))
        return SAYS_MORE;
    if (forbids_every_removal(act, clause))
        return SAYS_VERB;

    /* "No deploys" has a noun for its verb. */
    RequestClause with_verb = *clause;
    if (!clause->verb.text && (clause->roles & ROLE(NEGATION)) && clause->words->len > 0)
        with_verb.verb = *request_clause_first_word(clause);
    if (!with_verb.verb.text || !has_acts_verb(act, &with_verb))
        return SAYS_OTHER;

    ProhibitionMatch match = SAYS_VERB;
    EACH_WORD (word, clause) {
        /* In "don't merge it", the verb is enough, however the thing was described before. */
        bool is_antecedent = word->text < clause->text + clause->start;
        if (word->part == PART_GRAMMAR || word->text == with_verb.verb.text ||
            (is_antecedent && !word->value && !removes(act->operation)))
            continue;
        if (word_is(word, ROLES_ENVIRONMENT) && !(word->meaning.roles & act->tiers))
            return SAYS_OTHER;
        if (word_is(word, ROLES_ENVIRONMENT) || place_has_name(act, word) ||
            is_in_command(act, word))
            match = SAYS_MORE;
        else if (!word_is_unspecific(word) && !act_has_kind(act, word) &&
                 !word_is_one_of(word, "anything myself"))
            return SAYS_OTHER;
    }
    return match;
}

/* Whether the clause asks for the act. Only a removal and production need to be named again. */
static bool lifts(const Act *act, const RequestClause *clause)
{
    if (overwrites(act->operation))
        return clause->mood == MOOD_ORDER && !word_is(&clause->verb, ROLE(READ)) &&
               has_file_as_object(act, clause);
    if (!act->operation->command)
        return tool_prohibition_is_lifted(act, clause);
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

static bool has_any_prohibition(const GateQuery *query)
{
    for (guint back = 0; request_input_at(query->objective->request, back); back++) {
        const GPtrArray *clauses = gate_query_turn_clauses(query, back);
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
    ProhibitionMatch least = SAYS_VERB;
    bool has_go_ahead = false;
    const Input *turn;
    for (guint back = 0; (turn = request_input_at(act->query->objective->request, back)); back++) {
        const GPtrArray *clauses = gate_query_turn_clauses(act->query, back);
        for (guint i = clauses ? clauses->len : 0; i-- > 0;) {
            const RequestClause *clause = clauses->pdata[i];
            if (!gate_query_charge(act->query, clause->words->len) || lifts(act, clause))
                return NULL;
            if (is_plain_prohibition(clause) && match_prohibition(act, clause) >= least &&
                !(has_go_ahead && prohibition_is_for_now(clause)))
                return turn;
        }
        has_go_ahead = has_go_ahead || turn_gives_go_ahead(act->query, back);
        if (clauses && turn_has_order(clauses))
            least = SAYS_MORE;
    }
    return NULL;
}

static bool is_for_act(const Act *act, const RequestClause *order)
{
    if (!act->operation->command)
        return tool_order_is_for_call(act, order);
    return !removes(act->operation) && match_prohibition(act, order) != SAYS_OTHER;
}

/* "I need the db data tomorrow" spares the volumes, as "keep the data" does. */
static bool user_needs_data(const Act *act)
{
    const GPtrArray *clauses = gate_query_turn_clauses(act->query, 0);
    if (!removes(act->operation) || !(act->kinds & KIND(VOLUME)) || !clauses)
        return false;

    bool is_needed = false;
    EACH (const RequestClause, clause, clauses) {
        if (clause->mood == MOOD_ORDER && is_about_removal(act, clause))
            return false;
        if (!clause_wants_to_keep(clause) ||
            (clause->roles & (ROLE(NEGATION) | ROLES_REMOVING | ROLE(RESET))))
            continue;
        EACH_WORD (word, clause)
            is_needed |= word_equals(word, "data");
    }
    return is_needed;
}

/* Overwriting a file, or removing one of the session's own, is forbidden only by its name. */
static bool is_on_unnamed_file(const GateQuery *query, const Operation *operation)
{
    const Target *file = operation_first_target(operation);
    bool removes_own = operation->kind == OPERATION_DELETE && file && file->made;
    return (overwrites(operation) || removes_own) &&
           !request_may_say(query->objective->request, path_leaf(file->value));
}

bool prohibition_stands(const GateQuery *query, const Operation *operation)
{
    if (!can_be_forbidden(query->call, operation) || is_on_unnamed_file(query, operation))
        return false;
    bool may_be_held = !overwrites(operation) && turn_may_hold_back(query);
    bool may_be_forbidden = has_any_prohibition(query);
    if (!may_be_held && !may_be_forbidden)
        return false;

    g_auto(Act) act = act_new(query, operation);
    if (may_be_held && (act_is_on_hold(&act, is_for_act) || user_needs_data(&act)))
        return true;
    const Input *forbidding = may_be_forbidden ? find_forbidding_turn(&act) : NULL;
    const Input *typed = forbidding ? typed_command_find(&act) : NULL;
    return forbidding && !(typed && typed->number > forbidding->number);
}
