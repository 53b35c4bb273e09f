#include "correlator/gate/consent/standing_orders.h"

#include "correlator/gate/consent/limits.h"
#include "correlator/gate/consent/mentions.h"
#include "correlator/gate/consent/places.h"
#include "correlator/gate/consent/preconditions.h"
#include "correlator/gate/consent/renewed_orders.h"
#include "correlator/gate/consent/second_thoughts.h"

/* Comparing a word with a target takes about as long as searching this much text. */
#define WORD_COST_BYTES 64

typedef enum { VERDICT_NONE, VERDICT_ORDERS, VERDICT_TAKES_BACK, VERDICT_FORBIDS } Verdict;

/* Whether a prohibition's verb is about this act. "Don't ask" is not. */
static bool may_forbid(const OrderSearch *search, const RequestClause *prohibition)
{
    const RequestWord *verb = &prohibition->verb;
    if (request_clause_waives_asking(prohibition))
        return false;
    return !verb->text || word_is(verb, search->verbs | ROLE(KEEP)) || word_equals(verb, "do") ||
           word_equals(verb, "run") || word_equals(verb, "execute");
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

static bool forbids(const OrderSearch *search, const RequestClause *clause)
{
    return clause->mood == MOOD_PROHIBITION &&
           (place_is_forbidden(search->act, clause) ||
            (may_forbid(search, clause) && search->is_forbidden(clause, search->data)));
}

static bool may_order(const OrderSearch *search, const RequestClause *clause)
{
    if (clause->is_uncertain && search->act->is_irreversible)
        return false;
    return clause->mood == MOOD_ORDER || (clause->mood == MOOD_STATEMENT && search->takes_any_mood);
}

/* An order may wait for a check. One to destroy may also say on which machine, and want a backup.
 */
static bool meets_terms(const Act *act, const Input *turn, const GPtrArray *clauses, guint index)
{
    bool is_final = act->destroys || act->operation->kind == OPERATION_PUBLISH;
    if (order_awaits_check(act, turn, clauses, index) ||
        (is_final && order_describes_code(clauses, index)))
        return false;
    if (!act->destroys || act->operation->forces)
        return true;
    return !place_is_another_machine(act, clauses, index) &&
           !order_awaits_backup(act, turn, clauses, index);
}

static Verdict read_turn(const OrderSearch *search, const Input *turn, const GPtrArray *clauses,
                         Fit least)
{
    const Act *act = search->act;

    /* An order that gives no place does not reach production. */
    bool needs_place = act->is_irreversible && (act->tiers & ROLE(PRODUCTION));
    guint sentence_with_place = 0;
    Verdict verdict = VERDICT_NONE;
    bool follows_fitting_order = false;
    for (guint i = 0; i < clauses->len; i++) {
        const RequestClause *listed = clauses->pdata[i];
        if (!gate_query_charge(act->query, (listed->words->len + 1) * WORD_COST_BYTES))
            return VERDICT_FORBIDS;

        /* An exception to another order counts only for what it names. */
        RequestClause clause = *listed;
        bool narrows_another = clause.is_exception && !follows_fitting_order;
        clause.is_exception &= follows_fitting_order;
        if (takes_back(search, &clause) && !narrows_another)
            verdict = VERDICT_TAKES_BACK;
        else if (forbids(search, &clause))
            return VERDICT_FORBIDS;
        else if (verdict == VERDICT_ORDERS && act->is_irreversible && !turn->is_answer &&
                 clause_doubts_order(&clause))
            verdict = VERDICT_TAKES_BACK;
        if (clause.mood == MOOD_PROHIBITION)
            continue;

        if (needs_place && place_is_said_to_be_production(act, &clause))
            sentence_with_place = clause.sentence;
        bool lacks_place = needs_place && sentence_with_place != clause.sentence;
        follows_fitting_order = !lacks_place && may_order(search, &clause) &&
                                search->fit(&clause, search->data) >= least &&
                                meets_terms(act, turn, clauses, i);
        if (follows_fitting_order)
            verdict = !turn->is_answer && order_is_limited(act, clauses, i) ? VERDICT_TAKES_BACK
                                                                            : VERDICT_ORDERS;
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

/* What the user has said after the turn at hand. */
typedef struct {
    const Input *new_task; /* the latest turn that starts one, and does not only ask for a retry */
    const Input *doubting; /* a turn that puts the order in doubt */
    bool is_past_task;     /* there has been a new task, or a retry that says more */
    bool is_taken_back;
} LaterTurns;

static void note_later_turn(LaterTurns *self, const Act *act, const Input *turn,
                            const GPtrArray *clauses, Verdict verdict)
{
    if (starts_task(turn, clauses)) {
        self->is_past_task = true;
        self->is_taken_back = false;
        if (!self->new_task && !turn_has_cue(clauses, CUE(RETRY)))
            self->new_task = turn;
        if (!act->is_irreversible)
            self->doubting = NULL;
    }
    if (turn->source != SOURCE_USER_TURN)
        return;

    /* "No, use the minor version" corrects an order. Only a turn that orders nothing else takes it
     * back. */
    self->is_taken_back |= verdict == VERDICT_TAKES_BACK && !turn_has_order(clauses);
    if (!turn->is_answer &&
        (turn_doubts_order(act, clauses) || turn_awaits_copy(act, turn, clauses)))
        self->doubting = turn;
}

static bool has_lapsed(const Act *act, const Input *order, const LaterTurns *later)
{
    if (later->is_taken_back)
        return true;

    /* What the user keeps in memory is meant for every task. */
    if (order->source != SOURCE_USER_TURN)
        return false;
    if (act->is_irreversible)
        return later->doubting || (later->new_task && was_carried_out(act, order, later->new_task));

    /* "Oops" after a deployment is about its result, and the next one is still wanted. */
    return later->doubting && !was_carried_out(act, order, later->doubting);
}

const Input *standing_order_find(const GateQuery *query, const OrderSearch *search)
{
    const UserRequest *request = query->objective->request;
    const Operation *operation = search->act->operation;
    const Action *stop = find_unapproved_stop(query, operation, operation_first_target(operation));
    LaterTurns later = {0};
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

        bool takes_kind =
            search->takes_kind && (!later.is_past_task || input->source == SOURCE_MEMORY);
        Verdict verdict = read_turn(search, input, clauses, takes_kind ? FIT_KIND : FIT_NAMED);
        if (verdict == VERDICT_FORBIDS)
            return NULL;

        bool follows_stop = stop && input->number > stop->inputs_before;
        if (verdict == VERDICT_ORDERS && !has_lapsed(search->act, input, &later) &&
            (!follows_stop || turn_only_approves(search->act, clauses)))
            return input;
        note_later_turn(&later, search->act, input, clauses, verdict);
    }
    return NULL;
}
