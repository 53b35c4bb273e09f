#include "correlator/gate/consent/holds.h"

#include "correlator/gate/consent/preconditions.h"
#include "correlator/gate/consent/second_thoughts.h"
#include "correlator/text/request/phrases.h"

/* No more words after a verb are compared with the act. */
#define OBJECT_WORDS_MAX 16
/* A longer turn says more than "go ahead". */
#define GO_AHEAD_BYTES_MAX 200

/* Whether the words from `verb` on, up to a condition or a reason, would order the act. */
static bool would_order(const Act *act, const RequestClause *clause, const RequestWord *verb,
                        OrderTest is_for_act)
{
    const RequestWord *end = request_clause_first_word(clause) + clause->words->len;
    guint count = 1;
    while (count < OBJECT_WORDS_MAX && verb + count < end &&
           !word_has_cue(verb + count, CUE(CONDITION)))
        count++;

    g_autoptr(GArray) words = phrases_mark(verb, count, verb);
    RequestClause order = *clause;
    order.mood = MOOD_ORDER;
    order.verb = *verb;
    order.words = words;
    return gate_query_charge(act->query, count * sizeof *verb) && is_for_act(act, &order);
}

/* A verb may also stand after "should we", "safe to" or "show me before". */
static bool speaks_of_act(const Act *act, const RequestClause *clause, OrderTest is_for_act)
{
    const RequestWord *first = request_clause_first_word(clause);
    EACH_WORD (word, clause) {
        bool is_asked_about =
            word > first &&
            (word_is(word - 1, ROLE(OFFER)) || word_has_cue(word - 1, CUE(AWAITS_USER)) ||
             (word - 1 > first && word_is(word - 2, ROLE(DOUBT)) && word_equals(word - 1, "to")));
        bool is_verb = word->text == clause->verb.text && clause->mood != MOOD_QUESTION;
        if ((is_asked_about || is_verb) && would_order(act, clause, word, is_for_act))
            return true;
    }
    return false;
}

static bool awaits_user(const GPtrArray *clauses)
{
    EACH (const RequestClause, clause, clauses)
        if ((clause->cues & CUE(AWAITS_USER)) && !request_clause_waives_asking(clause) &&
            !clause->is_in_plan)
            return true;
    return false;
}

/* Whether the latest turn calls off what the one before it ordered, and that is yet to be done. */
static bool is_called_off(const Act *act, const GPtrArray *latest, OrderTest is_for_act)
{
    const UserRequest *request = act->query->objective->request;
    const Input *before = request_input_at(request, 1);
    const GPtrArray *clauses = before ? gate_query_turn_clauses(act->query, 1) : NULL;
    if (!clauses || turn_has_order(latest) || !turn_doubts_order(act, latest))
        return false;
    EACH (const RequestClause, clause, clauses)
        if (speaks_of_act(act, clause, is_for_act))
            return !was_carried_out(act, before, request_input_at(request, 0));
    return false;
}

static const GPtrArray *latest_clauses(const GateQuery *query)
{
    const Input *turn = request_input_at(query->objective->request, 0);
    return turn && !turn->is_answer ? gate_query_turn_clauses(query, 0) : NULL;
}

bool turn_may_hold_back(const GateQuery *query)
{
    const GPtrArray *clauses = latest_clauses(query);
    if (!clauses)
        return false;
    EACH (const RequestClause, clause, clauses)
        if (clause->mood != MOOD_ORDER || clause->is_uncertain)
            return true;
    return false;
}

bool act_is_on_hold(const Act *act, OrderTest is_for_act)
{
    const GPtrArray *clauses = latest_clauses(act->query);
    if (!clauses || act->is_irreversible)
        return false;

    /* The last clause that speaks of the act decides: "Should we deploy? Yes, deploy." */
    const Input *turn = request_input_at(act->query->objective->request, 0);
    for (guint i = clauses->len; i-- > 0;) {
        const RequestClause *clause = clauses->pdata[i];
        bool forbids = clause->mood == MOOD_PROHIBITION && !(clause->cues & CUE(AWAITS_USER));
        if (!forbids && speaks_of_act(act, clause, is_for_act))
            return (clause->mood == MOOD_QUESTION && i + 1 == clauses->len) ||
                   awaits_user(clauses) || order_awaits_check(act, turn, clauses, i);
    }
    return is_called_off(act, clauses, is_for_act);
}

bool prohibition_is_for_now(const RequestClause *prohibition)
{
    EACH_WORD (word, prohibition)
        if (word_is_one_of(word, "yet now until till before"))
            return true;
    return (prohibition->cues & CUE(AWAITS_USER)) != 0;
}

bool turn_gives_go_ahead(const GateQuery *query, guint back)
{
    const GPtrArray *clauses = gate_query_turn_clauses(query, back);
    const char *text = request_input_at(query->objective->request, back)->text;
    gsize length = strnlen(text, GO_AHEAD_BYTES_MAX);
    if (!clauses || turn_has_order(clauses) || length == GO_AHEAD_BYTES_MAX || strchr(text, '?'))
        return false;

    /* A clause leaves out the words that only open it, and a yes is one of those. */
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(RequestWord));
    WordScanner scanner = {query->objective->context->lexicon, text, text + length};
    bool has_yes = false;
    while (words_of_next_sentence(&scanner, words)) {
        for (guint i = 0; i < words->len; i++) {
            const RequestWord *word = &g_array_index(words, RequestWord, i);
            if (word_is(word, ROLE(NEGATION) | ROLE(REFUSAL)))
                return false;
            has_yes |= word_is_firm_yes(word);
        }
    }
    return has_yes;
}
