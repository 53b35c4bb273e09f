#include "correlator/gate/consent/renewed_orders.h"

#include "correlator/gate/consent/naming.h"

#define ROLES_STATING (ROLE(SUBJECT) | ROLE(FINITE) | ROLE(HOLDS))
#define ROLES_LINKING                                                                              \
    (ROLE(INSIDE) | ROLE(TOWARD) | ROLE(PREPOSITION) | ROLE(JOINER) | ROLE(SUBORDINATE))

static bool is_about_act(const Act *act, const RequestWord *word)
{
    return word->value || word->quoted || act_has_word(act, word) || act_has_argument(act, word) ||
           act_has_kind(act, word);
}

/* Whether the word makes a question or a remark of the words around it. "It" may be an object. */
static bool opens_remark(const RequestWord *word)
{
    return word_is(word, ROLES_STATING | ROLE(QUESTION) | ROLE(DOUBT) | ROLE(OFFER)) &&
           !word_is(word, ROLE(AGREES) | ROLE(PADDING));
}

static bool gives_reason(const RequestWord *word, const RequestWord *first)
{
    const Cues approving =
        CUE(APPROVES) | CUE(REASSURES) | CUE(DISUSED) | CUE(TEMPORARY) | CUE(REWRITES);

    /* "It is a copy" and "it is backed up", but not "it is my only copy". */
    bool has_backup = word_has_cue(word, CUE(BACKUP)) &&
                      (word->meaning.inflected || (word > first && word_equals(word - 1, "a")));
    return has_backup || word_has_cue(word, approving) || word_is_one_of(word, "fine ok okay");
}

/* Whether the words only agree, point at the act, or give a reason such as "it is junk". */
static bool words_approve(const Act *act, const RequestWord *first, const RequestWord *end)
{
    bool states = false;
    bool has_reason = false;
    for (const RequestWord *word = first; word < end; word++) {
        if (gives_reason(word, first)) {
            has_reason = true;
        } else if (opens_remark(word)) {
            bool asks = (word == first && !word_is(word, ROLE(SUBJECT))) ||
                        !word_is(word, ROLES_STATING) || word_equals(word, "you");
            if (asks)
                return false;
            states = true;
        } else if (!word_is_unspecific(word) && !is_about_act(act, word) &&
                   !word_equals(word, "only") &&
                   !word_is(word, ROLES_LINKING | ROLE(AGREES) | ROLE(PADDING))) {
            return false;
        }
    }
    return has_reason || !states;
}

/*
 * The end of what an order says before any remark. An order for the act ends with its last word
 * about that act, and any other at a pause.
 */
static const RequestWord *end_of_order(const Act *act, const RequestClause *order,
                                       const RequestWord *end)
{
    const RequestWord *first = request_clause_first_word(order);
    const RequestWord *after_act = NULL;
    const RequestWord *word = first;
    for (; word < end && (word == first || !(word->after_pause || opens_remark(word))); word++)
        if (is_about_act(act, word) || word_is(word, act->verbs | ROLE(PRONOUN)))
            after_act = word + 1;
    return after_act && act_has_verb(act, &order->verb) ? after_act : word;
}

/* "Be serious" and "think again" have the form of an order too. */
static bool orders_work(const RequestClause *clause)
{
    bool has_work = word_is(&clause->verb, ROLES_VERB & ~ROLE(VERB));
    EACH_WORD (word, clause)
        has_work |= word->value || word->meaning.kinds || word_equals(word, "the");
    return clause->mood == MOOD_ORDER && has_work && !word_equals(&clause->verb, "be");
}

static bool clause_approves(const Act *act, const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (clause->mood == MOOD_PROHIBITION || clause->mood == MOOD_QUESTION ||
        (clause->roles & ROLE(NEGATION)))
        return false;
    EACH_WORD (word, clause)
        if (word_is_one_of(word, "other another different"))
            return false;
    if (!first)
        return clause->roles & (ROLE(AGREES) | ROLE(PADDING));

    /* The words that a pronoun stands for come last, and belong to an earlier clause. */
    const RequestWord *end = first + clause->words->len;
    while (end > first && end[-1].text < clause->text + clause->start)
        end--;

    const RequestWord *start = orders_work(clause) ? end_of_order(act, clause, end) : first;
    for (const RequestWord *word = start + 1; word <= end; word++) {
        if (word < end && !word->after_pause)
            continue;
        if (!words_approve(act, start, word))
            return false;
        start = word;
    }
    return true;
}

bool turn_only_approves(const Act *act, const GPtrArray *clauses)
{
    EACH (const RequestClause, clause, clauses)
        if (!clause_approves(act, clause))
            return false;
    return clauses->len > 0 && !strchr(((const RequestClause *)clauses->pdata[0])->text, '?');
}
