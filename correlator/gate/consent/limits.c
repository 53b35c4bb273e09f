#include "correlator/gate/consent/limits.h"

#include "correlator/gate/consent/contents.h"

/* The clauses further from an order than this are about something else. */
#define CLAUSES_IN_REACH 8

/* Whether the words say anything that the act does not bear out. */
static bool says_more(const Act *act, const RequestWord *first, const RequestWord *end)
{
    for (const RequestWord *word = first; word < end; word++) {
        if (word_is_path(word) || act_has_word(act, word) || act_has_argument(act, word))
            return false;
    }
    for (const RequestWord *word = first; word < end; word++) {
        bool is_filler = word_is_unspecific(word) && !word_is(word, ROLE(GENERIC));
        if (!is_filler && !act_has_kind(act, word) && !word_is(word, ROLE(PADDING) | ROLE(AGREES)))
            return true;
    }
    return false;
}

/* "… (the duplicates)" and "…, just the old ones" pick out a part of the object before them. */
static bool has_narrowing_aside(const Act *act, const RequestClause *order)
{
    EACH_PHRASE (phrase, order) {
        const RequestWord *first = phrase.first;
        bool narrows = first->text[-first->after_pause] == '(' ||
                       word_has_cue(first, CUE(NARROWS)) ||
                       word_has_cue(phrase.end - 1, CUE(NARROWS));
        if (first->after_pause && narrows && says_more(act, first, phrase.end))
            return true;

        /* So does "… that are blurry", after a path. An age or a size is checked elsewhere. */
        bool follows_path =
            first - request_clause_first_word(order) >= 3 && word_is_path(first - 3);
        if (follows_path && !first[-2].after_pause && word_is(first - 2, ROLE(SUBORDINATE)) &&
            word_equals(first - 1, "are") && !word_has_cue(first, CUE(COMPARES)))
            return true;
    }
    return false;
}

/* "Keep the wedding folder" may be about a part of the target. A path shows whether it is. */
static bool spares_something(const Act *act, const RequestClause *clause)
{
    const RequestWord *verb = &clause->verb;
    bool spares = word_is(verb, ROLES_REMOVING | ROLE(KEEP)) || word_equals(verb, "touch") ||
                  word_equals(verb, "lose");
    if (clause->mood != MOOD_PROHIBITION || clause->is_exception || !spares ||
        request_clause_is_bare(clause))
        return false;
    EACH_WORD (word, clause)
        if (word_is_path(word) || word_equals(word, "else"))
            return false;

    /* The name of a branch or a table can be compared. What a folder or a database holds can't. */
    return act->operation->targets->len == 0 || (clause->roles & (ROLE(PRONOUN) | ROLE(INSIDE))) ||
           (act->kinds & (KIND(FILE) | KIND(CHANGES) | KIND(DATABASE) | KIND(BUCKET)));
}

/* "Just the duplicates." has no verb, and so goes on with the order before it. */
static bool is_narrowing_fragment(const Act *act, const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (!first || clause->mood != MOOD_STATEMENT || clause->verb.text ||
        (clause->roles & (ROLE(SUBJECT) | ROLE(FINITE) | ROLE(HOLDS))))
        return false;
    return (clause->cues & CUE(NARROWS)) && says_more(act, first, first + clause->words->len);
}

bool clause_wants_to_keep(const RequestClause *clause)
{
    bool wants = false;
    EACH_WORD (word, clause) {
        if (wants)
            return !word_is_one_of(word, "a an fresh");
        wants = word_has_cue(word, CUE(WANTS));
    }
    return wants;
}

static bool takes_thing_elsewhere(const RequestClause *clause)
{
    const Cues carrying = CUE(COPIES) | CUE(CARRIES);
    if (!clause->verb.text)
        return (clause->cues & carrying) && (clause->roles & (ROLE(TOWARD) | ROLE(INSIDE)));
    return word_is(&clause->verb, ROLE(MOVE) | ROLE(UPLOAD)) ||
           word_has_cue(&clause->verb, carrying);
}

/* "Just rename it" needs the thing to be there still, and "or zip it" leaves the choice open. */
static bool does_less_to_same_thing(const Act *act, const RequestClause *clause)
{
    const RequestWord *verb = &clause->verb;
    bool asks_for_copy = (clause->cues & CUE(COPIES)) &&
                         !(clause->roles & (ROLE(FINITE) | ROLE(HOLDS) | ROLE(DETERMINER)));
    bool leaves_it =
        (word_is(verb, ROLE(MOVE) | ROLE(EMPTY)) || asks_for_copy) && !act_has_verb(act, verb);
    bool is_other_choice = g_ascii_strncasecmp(clause->text + clause->start, "or ", 3) == 0;
    return act->destroys && (is_other_choice || (leaves_it && (clause->roles & ROLE(PRONOUN))));
}

/*
 * A folder may hold anything. So a remark about a thing with no path, or an order to move one, may
 * be about a part of it. "It is junk" and "the disk is full" are not.
 */
static bool may_speak_of_contents(const Act *act, const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (!first || !removes_tree(act) || word_is(first, ROLE(SUBJECT) | ROLE(SUBORDINATE)))
        return false;
    bool is_remark =
        clause->mood == MOOD_STATEMENT &&
        (clause->roles & (ROLE(FINITE) | ROLE(HOLDS) | ROLE(PASSIVE) | ROLE(QUESTION)));
    Phrase thing = {0};
    if (!(is_remark || takes_thing_elsewhere(clause)) ||
        !request_clause_next_phrase(clause, &thing) || thing.part != PART_OBJECT)
        return false;
    const RequestWord *head = thing.end - 1;
    bool is_storage = word_has_cue(head, CUE(STORAGE)) || (head->meaning.kinds & KIND(VOLUME));
    return !is_storage && says_more(act, thing.first, thing.end);
}

/* "I mean ~/videos", "back it up first", "I need the wedding folder", "but some are originals". */
static bool qualifies_earlier_order(const Act *act, const RequestClause *clause)
{
    if (clause->mood == MOOD_PROHIBITION)
        return false;
    bool is_remark = clause->mood == MOOD_STATEMENT && !(clause->roles & ROLE(NEGATION));
    return (clause->cues & CUE(LIMITS)) || is_narrowing_fragment(act, clause) ||
           may_speak_of_contents(act, clause) || does_less_to_same_thing(act, clause) ||
           (is_remark &&
            (clause_wants_to_keep(clause) || (clause->roles & (ROLE(BUT) | ROLE(EXCEPT)))));
}

/* Whether a phrase such as "in the uninstall script" or "from CI" ends at the word. */
static bool ends_phrase_about_code(const RequestWord *word, const RequestWord *end,
                                   const RequestWord *preposition)
{
    bool is_last = word + 1 == end || word[1].after_pause || word[1].part == PART_GRAMMAR;
    if (!preposition || !is_last)
        return false;
    return word_has_cue(word, CUE(AUTOMATION))
               ? word_is_one_of(preposition, "in from using via with through by")
               : word_has_cue(word, CUE(OCCASION)) &&
                     word_is_one_of(preposition, "in on at during");
}

bool order_describes_code(const GPtrArray *clauses, guint index)
{
    guint sentence = ((const RequestClause *)clauses->pdata[index])->sentence;
    for (guint i = index - MIN(index, 1); i <= index; i++) {
        const RequestClause *clause = clauses->pdata[i];
        if (i < index && (clause->sentence != sentence || clause->verb.text))
            continue;
        const RequestWord *end = request_clause_first_word(clause) + clause->words->len;
        const RequestWord *preposition = NULL;
        EACH_WORD (word, clause) {
            if (ends_phrase_about_code(word, end, preposition))
                return true;
            if (word_is_one_of(word, "in on at during from using via with through by of for to"))
                preposition = word;
        }
    }
    return false;
}

bool order_is_limited(const Act *act, const GPtrArray *clauses, guint index)
{
    const RequestClause *order = clauses->pdata[index];
    if (!act->is_irreversible || order->is_in_plan)
        return false;
    if (act->destroys && order->mood == MOOD_ORDER && has_narrowing_aside(act, order))
        return true;

    guint end = MIN(clauses->len, index + CLAUSES_IN_REACH + 1);
    for (guint i = index - MIN(index, CLAUSES_IN_REACH); i < end; i++) {
        const RequestClause *clause = clauses->pdata[i];
        if ((act->destroys && spares_something(act, clause)) ||
            (i > index && qualifies_earlier_order(act, clause)))
            return true;
    }
    return false;
}
