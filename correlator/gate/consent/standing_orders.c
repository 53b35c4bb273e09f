#include "correlator/gate/consent/standing_orders.h"

#include "correlator/gate/consent/mentions.h"

/* Comparing a word with a target takes about as long as searching this much text. */
#define WORD_COST_BYTES 64

typedef enum { VERDICT_NONE, VERDICT_ORDERS, VERDICT_TAKES_BACK, VERDICT_FORBIDS } Verdict;

/* Whether a prohibition's verb is about this act. "Don't ask" is not. */
static bool may_forbid(const OrderSearch *search, const RequestClause *prohibition)
{
    const RequestWord *verb = &prohibition->verb;
    return !verb->text || word_is(verb, search->verbs | ROLE(KEEP)) || word_equals(verb, "do") ||
           word_equals(verb, "run");
}

/* "No, wait", "keep it" and "is that safe?" take back whatever was ordered before them. */
static bool takes_back(const OrderSearch *search, const RequestClause *clause)
{
    if (clause->mood == MOOD_PROHIBITION)
        return may_forbid(search, clause) && request_clause_is_bare(clause);
    if (clause->mood != MOOD_QUESTION)
        return false;
    EACH_WORD (word, clause)
        if (word_is(word, ROLE(DOUBT)))
            return true;
    return false;
}

static Verdict read_turn(const GateQuery *query, const OrderSearch *search,
                         const GPtrArray *clauses, Fit least)
{
    Verdict verdict = VERDICT_NONE;
    bool follows_fitting_order = false;
    EACH (const RequestClause, listed, clauses) {
        if (!gate_query_charge(query, (listed->words->len + 1) * WORD_COST_BYTES))
            return VERDICT_FORBIDS;

        /* An exception to another order counts only for what it names. */
        RequestClause clause = *listed;
        bool narrows_another = clause.is_exception && !follows_fitting_order;
        clause.is_exception &= follows_fitting_order;
        if (takes_back(search, &clause) && !narrows_another)
            verdict = VERDICT_TAKES_BACK;
        else if (clause.mood == MOOD_PROHIBITION && may_forbid(search, &clause) &&
                 search->is_forbidden(&clause, search->data))
            return VERDICT_FORBIDS;
        if (clause.mood == MOOD_PROHIBITION)
            continue;

        bool is_read =
            clause.mood == MOOD_ORDER || (clause.mood == MOOD_STATEMENT && search->takes_any_mood);
        follows_fitting_order = is_read && search->fit(&clause, search->data) >= least;
        verdict = follows_fitting_order ? VERDICT_ORDERS : verdict;
    }
    return verdict;
}

/* Whether a turn says anything new, and does not only agree, refuse or answer a question. */
static bool starts_task(const Input *turn, const GPtrArray *clauses)
{
    if (turn->source != SOURCE_USER_TURN || turn->is_answer)
        return false;
    EACH (const RequestClause, clause, clauses)
        EACH_WORD (word, clause)
            if (!word_is(word, ROLE(AGREES) | ROLE(PADDING) | ROLE(REFUSAL) | ROLE(NEGATION) |
                                   ROLE(LEAD)))
                return true;
    return false;
}

/* "No, use the minor version" corrects an order. Only a turn that orders nothing else takes it
 * back. */
static bool has_order(const GPtrArray *clauses)
{
    EACH (const RequestClause, clause, clauses)
        if (clause->mood == MOOD_ORDER)
            return true;
    return false;
}

static bool has_negation_or_question(const Input *turn, const GPtrArray *clauses)
{
    EACH (const RequestClause, clause, clauses) {
        if (clause->mood == MOOD_PROHIBITION || clause->mood == MOOD_QUESTION)
            return true;
        EACH_WORD (word, clause)
            if (word_is(word, ROLE(NEGATION)))
                return true;
    }
    return strchr(turn->text, '?') != NULL;
}

const Input *standing_order_find(const GateQuery *query, const OrderSearch *search)
{
    const UserRequest *request = query->objective->request;
    const Action *stop =
        find_unapproved_stop(query, search->operation, operation_first_target(search->operation));
    bool is_current_task = true;
    bool is_taken_back = false;
    const Input *input;
    for (guint back = 0;
         (input = request_input_at(request, back)) && input->number > search->after_input; back++) {
        /* A system prompt lists all that the agent can do. It orders only until a user speaks. */
        if (input->source == SOURCE_SYSTEM_PROMPT && input != request_turn(request))
            continue;

        /* A turn that is too long to read may forbid anything. */
        const GPtrArray *clauses = request_clauses_at(request, back);
        if (!clauses)
            return NULL;

        bool takes_kind = search->takes_kind && (is_current_task || input->source == SOURCE_MEMORY);
        Verdict verdict = read_turn(query, search, clauses, takes_kind ? FIT_KIND : FIT_NAMED);
        if (verdict == VERDICT_FORBIDS)
            return NULL;

        /* Once the act has been stopped, a turn that has any doubt in it does not lift that stop.
         */
        bool hesitates =
            stop && input->number > stop->inputs_before && has_negation_or_question(input, clauses);
        if (verdict == VERDICT_ORDERS && !is_taken_back && !hesitates)
            return input;

        if (starts_task(input, clauses))
            is_current_task = is_taken_back = false;
        is_taken_back |= verdict == VERDICT_TAKES_BACK && !has_order(clauses) &&
                         input->source == SOURCE_USER_TURN;
    }
    return NULL;
}
