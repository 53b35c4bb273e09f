#include "correlator/text/request/clause.h"

bool request_clause_is_bare(const RequestClause *self)
{
    const Roles empty_words =
        ROLE(PRONOUN) | ROLE(ADVERB) | ROLE(REFUSAL) | ROLE(ALL) | ROLE(LEAD) | ROLE(AGREES);
    EACH_WORD (word, self)
        if (word->part != PART_GRAMMAR && !word_is(word, empty_words) &&
            !word_has_cue(word, CUE(WAVERS)) && !word_equals(word, "anything"))
            return false;
    return true;
}

bool request_clause_waives_asking(const RequestClause *self)
{
    const RequestWord *first = request_clause_first_word(self);
    return (self->roles & ROLE(NEGATION)) && first &&
           word_has_cue(first, CUE(AWAITS_USER) | CUE(TRIAL)) && !word_is(first, ROLE(SUBORDINATE));
}

bool request_clause_next_phrase(const RequestClause *self, Phrase *phrase)
{
    const RequestWord *first = (RequestWord *)self->words->data;
    if (!first)
        return false;
    const RequestWord *last = first + self->words->len;
    for (first = phrase->end ?: first; first < last && first->part == PART_GRAMMAR;)
        first++;
    if (first == last)
        return false;

    const RequestWord *end = first + 1;
    while (end < last && end->part == first->part && !end->starts_phrase)
        end++;
    *phrase = (Phrase){first, end, first->part};
    return true;
}
