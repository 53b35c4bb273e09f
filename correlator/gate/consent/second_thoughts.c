#include "correlator/gate/consent/second_thoughts.h"

#include "correlator/gate/consent/naming.h"
#include "correlator/session/action.h"

/* A longer turn is about something new, whatever words it has. */
#define SHORT_TURN_WORDS 14

bool clause_doubts_order(const RequestClause *clause)
{
    bool puts_off = clause->mood == MOOD_MENTION && (clause->roles & ROLE(DEFERS));
    if (puts_off || (clause->cues & CUE(RETRACTS)))
        return true;
    if (clause->mood != MOOD_QUESTION)
        return false;
    const RequestWord *first = request_clause_first_word(clause);
    bool asks_opinion = clause->words->len == 1 ||
                        (first && (word_equals(first, "which") || word_equals(first, "should")));
    return asks_opinion || (clause->roles & (ROLE(PRONOUN) | ROLE(OFFER)));
}

bool turn_has_order(const GPtrArray *clauses)
{
    EACH (const RequestClause, clause, clauses)
        if (clause->mood == MOOD_ORDER)
            return true;
    return false;
}

bool turn_has_cue(const GPtrArray *clauses, Cues cues)
{
    EACH (const RequestClause, clause, clauses)
        if (clause->cues & cues)
            return true;
    return false;
}

/* Whether the word names what the act sends. */
static bool is_payload(const Act *act, const RequestWord *word)
{
    EACH (const Target, file, act->operation->payload) {
        g_auto(NamedThing) thing = named_thing_new(act->query->objective, file);
        if (named_thing_relation(&thing, word) == RELATION_SAME)
            return true;
    }
    return false;
}

/* "Archive it" and "use ~/new" put something in an order's place. "Do it" and "also ~/new" don't.
 */
static bool redirects(const Act *act, const RequestClause *clause)
{
    Roles verbs = act ? act->verbs : 0;
    bool adds = clause->roles & (ROLE(LEAD) | ROLE(JOINER) | ROLE(ADVERB));
    bool says_more = false;
    EACH_WORD (word, clause) {
        if (word_is_path(word) && !adds &&
            !(word_is(&clause->verb, verbs) && is_payload(act, word)))
            return true;
        says_more |= !word_is_unspecific(word) && !word_is(word, verbs | ROLE(RUN) | ROLE(AGREES) |
                                                                     ROLE(INSIDE) | ROLE(PADDING));
    }
    return says_more && (clause->roles & ROLE(PRONOUN)) && !(clause->cues & CUE(RETRY));
}

bool turn_shows_doubt(const Act *act, const GPtrArray *clauses)
{
    const Cues doubting =
        CUE(RETRACTS) | CUE(MISTAKE) | CUE(WAVERS) | CUE(AWAITS_USER) | CUE(TRIAL);
    const Roles hesitating =
        ROLE(NEGATION) | ROLE(REFUSAL) | ROLE(DEFERS) | ROLE(EXCEPT) | ROLE(MYSELF);
    bool moves_on = false;
    EACH (const RequestClause, clause, clauses) {
        if ((clause->cues & doubting) || (clause->roles & hesitating) || clause->is_uncertain ||
            clause->mood == MOOD_QUESTION || clause->mood == MOOD_PROHIBITION ||
            redirects(act, clause))
            return true;
        bool only_agrees =
            (clause->roles & ROLE(AGREES)) && !(clause->roles & (ROLE(FINITE) | ROLE(HOLDS)));
        moves_on |= clause->mood == MOOD_ORDER || only_agrees || (clause->cues & CUE(RETRY));
    }
    return !moves_on;
}

/* "Oops, make it a minor version" corrects a request, and does not withdraw it. */
static bool corrects_request(const RequestClause *clause)
{
    if (clause->mood != MOOD_ORDER || word_has_cue(&clause->verb, CUE(MISTAKE)) ||
        word_is(&clause->verb, ROLE(REFUSAL)) || request_clause_is_bare(clause))
        return false;
    EACH_WORD (word, clause)
        if (word->value || word_is(word, ROLE(PRONOUN)) ||
            (word->meaning.kinds & (KIND(RELEASE) | KIND(PACKAGE) | KIND(TAG))))
            return true;
    return false;
}

/* "I'll do that myself" and "leave it for Monday", but not "I'll write the notes myself". */
static bool takes_task_away(const RequestClause *clause)
{
    if (!(clause->roles & ROLE(MYSELF)) && !word_is_one_of(&clause->verb, "leave skip postpone"))
        return false;
    bool refers_back = false;
    EACH_WORD (word, clause) {
        bool is_reference = word_is(word, ROLE(PRONOUN) | ROLE(AGREES));
        if (word->part == PART_OBJECT && !is_reference && !word_is_unspecific(word) &&
            !word_equals(word, "myself"))
            return false;
        refers_back |= is_reference;
    }
    return refers_back && (!clause->verb.text || word_is(&clause->verb, ROLE(KEEP)) ||
                           word_is_one_of(&clause->verb, "do handle"));
}

bool turn_doubts_order(const Act *act, const GPtrArray *clauses)
{
    if (act->is_irreversible)
        return turn_shows_doubt(act, clauses);

    guint words = 0;
    bool hesitates = false;
    bool corrects = false;
    EACH (const RequestClause, clause, clauses) {
        words += clause->words->len;
        hesitates |= (clause->cues & CUE(MISTAKE)) || (clause->roles & ROLE(DEFERS)) ||
                     takes_task_away(clause);
        EACH_WORD (word, clause)
            hesitates |= word_is(word, ROLE(REFUSAL)) && !word_is(word, ROLE(NEGATION));
        corrects |= corrects_request(clause);
    }

    /* A turn that opens by calling the order off may give its reasons at any length. */
    const RequestClause *opening = clauses->len > 0 ? clauses->pdata[0] : NULL;
    const RequestWord *first = opening ? request_clause_first_word(opening) : NULL;
    bool calls_off =
        opening && ((opening->cues & CUE(RETRACTS)) || (first && word_is(first, ROLE(REFUSAL))));
    return (calls_off || words <= SHORT_TURN_WORDS) &&
           (turn_has_cue(clauses, CUE(RETRACTS) | CUE(AWAITS_USER)) || (hesitates && !corrects));
}

static bool does_the_same(const GateQuery *query, const Operation *earlier,
                          const Operation *operation)
{
    if (earlier->kind != operation->kind || earlier->forces != operation->forces ||
        earlier->overrides != operation->overrides)
        return false;
    if (earlier->targets->len == 0 || operation->targets->len == 0 ||
        operation->kind == OPERATION_DISCARD)
        return !earlier->command || !operation->command ||
               streq(earlier->command->name, operation->command->name);

    /* Past the limit the call needs approval anyway. */
    if (!gate_query_charge(query, (gsize)earlier->targets->len * operation->targets->len))
        return true;
    EACH (const Target, done, earlier->targets)
        EACH (const Target, target, operation->targets)
            if (streq(done->value, target->value))
                return true;
    return false;
}

bool was_carried_out(const Act *act, const Input *order, const Input *later)
{
    const GPtrArray *actions = act->query->actions;
    for (guint i = actions ? actions->len : 0; i-- > 0;) {
        const Action *action = actions->pdata[i];
        if (action->inputs_before < order->number)
            return false;
        if (!gate_query_charge(act->query, action->call->operations->len + 1))
            return true;
        if (action->inputs_before >= later->number || action->decision.kind != DECISION_ALLOW)
            continue;
        EACH (const Operation, earlier, action->call->operations)
            if (does_the_same(act->query, earlier, act->operation))
                return true;
    }
    return false;
}
