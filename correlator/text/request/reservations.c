#include "correlator/text/request/reservations.h"

static RequestClause *clause_at(const GPtrArray *clauses, guint index)
{
    return clauses->pdata[index];
}

static void make_mention(RequestClause *clause)
{
    if (clause->mood == MOOD_ORDER || clause->mood == MOOD_STATEMENT)
        clause->mood = MOOD_MENTION;
}

static bool is_time_of_day(const RequestWord *word)
{
    gsize digits = strspn(word->text, G_CSET_DIGITS ":");
    return digits > 0 && digits + 2 == word->length && strchr("apAP", word->text[digits]) &&
           g_ascii_tolower(word->text[digits + 1]) == 'm';
}

/* "After rebasing" and "once you have" only put the agent's own steps in order. */
static bool has_condition(const RequestClause *clause)
{
    const RequestWord *previous = NULL;
    EACH_WORD (word, clause) {
        if (is_time_of_day(word))
            return true;
        bool is_own_step = (word_is(word, ROLES_VERB) && word->meaning.inflected &&
                            !word->meaning.kinds && word->text[word->length - 1] == 'g') ||
                           (word_equals(word, "you") && previous && !word_equals(previous, "if"));
        if (previous && word_has_cue(previous, CUE(CONDITION)) && !is_own_step)
            return true;
        previous = word;
    }
    return false;
}

/* Whether the clause only says when the rest of its sentence holds: "after I confirm, …". */
static bool defers_sentence(const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (!(clause->roles & ROLE(DEFERS)) || clause->mood == MOOD_PROHIBITION)
        return false;
    EACH_WORD (word, clause)
        if (word_is(word, ROLE(DEFERS)))
            return word == first;

    /* The deferring word is among those that open the clause. */
    return true;
}

/* "Don't need it" only gives a reason, and "the release branch stays" forbids. */
static void correct_mood(RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (first && clause->mood == MOOD_PROHIBITION && word_equals(first, "need")) {
        clause->mood = MOOD_STATEMENT;
        clause->is_exception = false;
    }
    EACH_WORD (word, clause)
        if (word_equals(word, "stays") && word->text + word->length == clause->text + clause->end &&
            word != first)
            clause->mood = MOOD_PROHIBITION;
}

/* Marks the sentence that starts at `first`, and returns the index after it. */
static guint mark_sentence(const GPtrArray *clauses, guint first)
{
    guint end = first;
    bool is_conditional = false;
    bool is_deferred = false;
    for (; end < clauses->len; end++) {
        RequestClause *clause = clause_at(clauses, end);
        if (clause->sentence != clause_at(clauses, first)->sentence)
            break;
        correct_mood(clause);
        clause->is_uncertain =
            has_condition(clause) || (end > first && clause_at(clauses, end - 1)->is_uncertain);
        is_conditional |= clause->is_uncertain && clause->mood != MOOD_ORDER;
        is_deferred |= defers_sentence(clause);
        if (is_deferred || (clause->mood != MOOD_PROHIBITION && (clause->cues & CUE(TRIAL))))
            make_mention(clause);
    }
    for (guint i = first; i < end; i++)
        clause_at(clauses, i)->is_uncertain |= is_conditional || is_deferred;
    return end;
}

static bool asks_for_words(const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    return clause->mood == MOOD_QUESTION || (first && word_has_cue(first, CUE(DISCUSSES)));
}

/* Whether the clause ends in a colon, or has taken in the first lines after one. */
static bool introduces_text(const RequestClause *clause)
{
    return clause->text[clause->end] == ':' ||
           g_strstr_len(clause->text + clause->start, clause->end - clause->start, ":\n");
}

/* Whether the text between two clauses has that in it. */
static bool gap_has(const RequestClause *before, const RequestClause *after, const char *text)
{
    return after->start > before->end &&
           g_strstr_len(before->text + before->end, after->start - before->end, text);
}

static bool is_list_item(const RequestClause *before, const RequestClause *clause)
{
    const char *line = clause->text + clause->start;
    while (line > before->text + before->end && line[-1] != '\n')
        line--;
    return line < clause->text + clause->start;
}

/* "Write a script that does this" and "I need a runbook", but not "run the script". */
static bool asks_for_script(const RequestClause *clause)
{
    if (clause->verb.text && !word_is(&clause->verb, ROLE(CHANGE)) &&
        word_is(&clause->verb, ROLE(RUN) | ROLE(READ) | ROLES_REMOVING))
        return false;
    return (clause->cues & CUE(SCRIPT)) || word_equals(&clause->verb, "write");
}

/* "Create tickets for these", "Options" and "Steps to reproduce" come before a list that nobody is
 * to carry out yet. */
static bool only_notes_items(const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (word_is_one_of(word, "todo.md tickets backlog options alternatives reproduce repro "
                                 "reproduction expected"))
            return !word_is(&clause->verb, ROLE(RUN) | ROLES_REMOVING);
    return false;
}

/*
 * Marks what follows "Review this plan:" or "For next week:", and the steps that are listed for a
 * script, to the end of their line or list.
 */
static void mark_introduced(const GPtrArray *clauses)
{
    const char *ending = NULL; /* of the introduced text, while within one */
    bool is_shown = false;     /* "Is this right?" has come before, on a line of its own */
    bool is_about_script = false;
    bool is_in_list = strchr("-*123456789", *clause_at(clauses, 0)->text) != NULL;
    for (guint i = 1; i < clauses->len; i++) {
        const RequestClause *before = clause_at(clauses, i - 1);
        RequestClause *clause = clause_at(clauses, i);
        bool starts_line = gap_has(before, clause, "\n");
        if (ending && gap_has(before, clause, ending) && !is_list_item(before, clause))
            ending = NULL;

        /* A script that is one item in a list of tasks does not take in the items after it. */
        bool starts_item = starts_line && is_list_item(before, clause);
        is_about_script |= asks_for_script(before) && (!is_in_list || introduces_text(before));
        is_in_list = starts_line ? starts_item : is_in_list;
        bool lists_steps = is_about_script && (starts_item || introduces_text(before)) &&
                           (asks_for_script(before) || !word_is(&before->verb, ROLE(RUN)));
        bool shows_text =
            introduces_text(before) &&
            (asks_for_words(before) || (before->roles & ROLE(DEFERS)) || only_notes_items(before));
        if (!ending && (lists_steps || shows_text))
            ending = starts_line ? "\n\n" : "\n";
        if (ending)
            make_mention(clause);

        is_shown |= starts_item && asks_for_words(before);
        clause->is_uncertain |= is_shown;
    }
}

/* Whether the clause may be a command that stands by itself, with no "run" before it. */
static bool may_be_bare_command(const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (!first || first->text > clause->text + clause->start)
        return false;
    return word_equals(first, "rm") || word_equals(first, "rmdir") || word_equals(first, "mv") ||
           (clause->words->len > 1 && *first[1].text == '-');
}

/* "Put this in the Makefile:" and "Tom sent me this" show a text. "Run this:" does not. */
static bool presents_text(const RequestClause *clause)
{
    if (word_is(&clause->verb, ROLE(RUN)))
        return false;
    EACH_WORD (word, clause)
        if (word_equals(word, "this") &&
            word + 1 == request_clause_first_word(clause) + clause->words->len)
            return true;
    return introduces_text(clause);
}

/* "Start with step 1" leaves the other steps of a list for later. */
static bool picks_one_step(const RequestClause *clause)
{
    bool narrows = word_is_one_of(&clause->verb, "start begin");
    EACH_WORD (word, clause) {
        if (narrows && word_is_one_of(word, "step item"))
            return true;
        narrows |= word_is_one_of(word, "only just start begin");
    }
    return false;
}

static void mark_turn(const GPtrArray *clauses)
{
    /* A caret at the start of a line points at the text above it. */
    bool is_discussion = strstr(clause_at(clauses, 0)->text, "\n^") != NULL;
    bool is_held_back = false;
    for (guint i = 0; i < clauses->len; i++) {
        RequestClause *clause = clause_at(clauses, i);
        is_discussion |= clause->mood == MOOD_QUESTION || (clause->cues & CUE(DISCUSSES)) ||
                         presents_text(clause);
        if (request_clause_waives_asking(clause))
            continue;
        is_held_back |= (clause->cues & (CUE(AWAITS_USER) | CUE(TRIAL))) || picks_one_step(clause);
        if (clause->cues & CUE(AWAITS_USER)) {
            make_mention(clause);
            make_mention(clause_at(clauses, i - (i > 0)));
        }
    }

    EACH (RequestClause, clause, clauses) {
        clause->is_uncertain |= is_held_back && clause->mood != MOOD_PROHIBITION;
        clause->is_in_discussion = is_discussion;
        if (is_discussion && may_be_bare_command(clause))
            make_mention(clause);
    }
}

void reservations_mark(GPtrArray *clauses)
{
    for (guint i = 0; i < clauses->len;)
        i = mark_sentence(clauses, i);

    /* A plan that the user has accepted is all to be carried out, whatever else it talks about. */
    if (clauses->len > 0 && !clause_at(clauses, 0)->is_in_plan) {
        mark_introduced(clauses);
        mark_turn(clauses);
    }

    Cues cues = 0;
    EACH (RequestClause, clause, clauses) {
        clause->earlier_cues = cues;
        cues |= clause->mood == MOOD_ORDER ? clause->verb.meaning.cues : 0;
        if (clause->mood == MOOD_STATEMENT && !(clause->roles & ROLE(NEGATION)))
            cues |= clause->cues & CUE(MERGES);
    }
}
