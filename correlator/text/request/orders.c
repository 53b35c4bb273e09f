#include "correlator/text/request/orders.h"

#include "correlator/text/request/pasted.h"
#include "correlator/text/request/phrases.h"
#include "correlator/text/request/reservations.h"

#define ROLES_JOINING (ROLE(JOINER) | ROLE(OR) | ROLE(BUT))
#define ROLES_ASKING (ROLE(REQUEST) | ROLE(POLITE_REQUEST) | ROLE(SUGGESTION))
/* How many words may open a clause, and how far ahead its grammar is checked. */
#define REACH 12

typedef struct {
    const char *text;
    GPtrArray *clauses;
    const RequestWord *words; /* of the sentence at hand */
    guint count;
    guint sentence;
    bool is_question;
    bool is_tentative;
    bool is_plan;     /* the turn is a plan that the user has accepted */
    bool is_reported; /* the sentence has turned to what somebody said */
} Reader;

/* The words with which a clause opens, up to its verb. */
typedef struct {
    guint start;
    guint body; /* the first word after them */
    Roles roles;
} Opening;

static bool word_at(const Reader *self, guint index, Roles roles)
{
    return index < self->count && word_is(&self->words[index], roles);
}

static bool follows_pause(const Reader *self, guint index)
{
    return index < self->count && self->words[index].after_pause;
}

static Opening read_opening(const Reader *self, guint start)
{
    const Roles opening_roles = ROLES_JOINING | ROLES_ASKING | ROLE(LEAD) | ROLE(NEGATION) |
                                ROLE(MYSELF) | ROLE(DEFERS) | ROLE(EXCEPT);
    Opening opening = {start, start};
    for (; opening.body < start + REACH && word_at(self, opening.body, opening_roles);
         opening.body++) {
        /* "No, delete it" is a refusal and then an order, so a pause ends a negation. */
        if (follows_pause(self, opening.body) && (opening.roles & ROLE(NEGATION)))
            break;
        opening.roles |= self->words[opening.body].meaning.roles;
    }
    return opening;
}

static bool starts_clause_or_phrase(const Reader *self, guint index)
{
    return follows_pause(self, index) ||
           word_at(self, index, ROLES_JOINING | ROLE(EXCEPT) | ROLE(NEGATION) | ROLE(REQUEST));
}

/* Whether a verb of a statement follows, before anything that starts another clause. */
static bool finite_verb_follows(const Reader *self, guint index)
{
    for (guint i = index + 1; i < MIN(self->count, index + REACH); i++) {
        if (starts_clause_or_phrase(self, i) || word_at(self, i, ROLE(SUBORDINATE) | ROLE(SUBJECT)))
            return false;
        if (word_at(self, i, ROLE(FINITE) | ROLE(PASSIVE)))
            return true;
    }
    return false;
}

/* Whether the word is a verb in the form of an order. */
static bool is_imperative(const Reader *self, guint index, Opening opening)
{
    if (!word_at(self, index, ROLES_VERB))
        return false;
    const RequestWord *word = &self->words[index];
    bool has_object = word_at(self, index + 1, ROLE(DETERMINER) | ROLE(PRONOUN));
    if ((opening.roles & ROLE(EXCEPT)) && !has_object)
        return false;
    if (word->after_pause && index > opening.start && (opening.roles & ROLE(NEGATION)))
        return false;

    /* "Proceed with deleting it" and "avoid dropping it" have the verb in another form. */
    bool takes_any_form = opening.roles & (ROLES_ASKING | ROLE(NEGATION));
    bool is_gerund =
        word->length > 3 && g_ascii_strncasecmp(word->text + word->length - 3, "ing", 3) == 0;
    if (word->meaning.inflected && !(takes_any_form && is_gerund))
        return false;
    return has_object || !finite_verb_follows(self, index);
}

/* Whether a word that names no kind of thing is followed by an object, as in "zip ~/Documents". */
static bool acts_as_verb(const Reader *self, guint index)
{
    const RequestWord *word = &self->words[index];
    if (index + 1 >= self->count || word[1].after_pause || word->value || word->quoted ||
        word->unspaced || word->meaning.kinds ||
        (word->meaning.roles & ~(ROLES_VERB | ROLE(FILE_TYPE))))
        return false;
    return word_is_path(word + 1) || word_is(word + 1, ROLE(DETERMINER) | ROLE(PRONOUN));
}

/* In "delete the branch and tag", the last word is one more object and no verb. */
static bool is_further_object(const Reader *self, guint index, const RequestWord *earlier_verb)
{
    const Meaning *meaning = &self->words[index].meaning;
    return earlier_verb && word_is(earlier_verb, ROLES_REMOVING) && !acts_as_verb(self, index) &&
           (meaning->noun || meaning->kinds || (meaning->roles & (ROLES_TIER | ROLE(GENERIC)))) &&
           !word_at(self, index + 1, ROLE(DETERMINER) | ROLE(PRONOUN) | ROLE(TOWARD));
}

/* Whether a new clause starts at the word, and not just a new phrase of the one at hand. */
static bool starts_clause(const Reader *self, guint index, const RequestWord *earlier_verb)
{
    if (!starts_clause_or_phrase(self, index))
        return false;
    Opening opening = read_opening(self, index);
    if (is_imperative(self, opening.body, opening))
        return (opening.roles & (ROLE(BUT) | ROLE(NEGATION))) ||
               !is_further_object(self, opening.body, earlier_verb);

    /* A negation within a statement belongs to it: "it is not needed". */
    bool is_set_off = follows_pause(self, index) || word_at(self, index, ROLES_JOINING);
    if (opening.roles & (ROLE(NEGATION) | ROLE(EXCEPT) | ROLE(BUT)))
        return earlier_verb || is_set_off;
    if (!is_set_off || opening.body >= self->count)
        return false;
    if (opening.roles & ROLE(MYSELF))
        return true;
    if (earlier_verb && word_is(earlier_verb, ROLES_REMOVING) && acts_as_verb(self, opening.body))
        return true;
    return word_at(self, opening.body, ROLE(SUBJECT) | ROLE(REFUSAL) | ROLE(QUESTION)) ||
           self->words[opening.body].meaning.foreign || finite_verb_follows(self, opening.body);
}

/* The verb of a clause that does not open with one, or NULL. */
static const RequestWord *find_later_verb(const Reader *self, guint start, guint end)
{
    for (guint i = start; i < end; i++) {
        const RequestWord *word = &self->words[i];
        bool is_passive = i > start && word_at(self, i - 1, ROLE(PASSIVE));
        if (word_is(word, ROLE(SUBORDINATE) | ROLE(SAYS)) && i > start)
            return NULL;
        if (word_is(word, ROLES_VERB) && (word->meaning.foreign || is_passive))
            return word;
    }
    return NULL;
}

static Roles roles_between(const Reader *self, guint start, guint end)
{
    Roles roles = 0;
    for (guint i = start; i < end; i++)
        roles |= self->words[i].quoted ? 0 : self->words[i].meaning.roles;
    return roles;
}

static bool has_unspaced_question(const Reader *self, guint start, guint end)
{
    for (guint i = start; i < end; i++)
        if (self->words[i].unspaced && word_at(self, i, ROLE(QUESTION)))
            return true;
    return false;
}

/* Whether the clause's last preposition or subordinate clause has a verb of its own. */
static bool ends_in_another_verb(const RequestClause *clause)
{
    bool follows_link = false;
    EACH_WORD (word, clause) {
        if (follows_link && word_is(word, ROLES_VERB) && !word->meaning.kinds &&
            !word->meaning.inflected)
            return true;
        follows_link =
            word_is(word, ROLE(TOWARD) | ROLE(SUBORDINATE) | ROLE(SUBJECT) | ROLE(FINITE));
    }
    return false;
}

/* A verb after "and" or "or" has the mood of the one before it: "don't stop it and delete it". */
static Mood inherited_mood(const Reader *self, Opening opening, const RequestClause *before)
{
    bool is_alternative = opening.roles & ROLE(OR);
    bool is_joined = word_at(self, opening.start, ROLE(JOINER) | ROLE(OR)) &&
                     (is_alternative || !self->words[opening.start].after_pause);
    if (!before || !is_joined || (opening.roles & ROLES_ASKING))
        return MOOD_ORDER;
    if (before->mood == MOOD_PROHIBITION)
        return word_is(&before->verb, ROLE(KEEP)) || before->is_exception ? MOOD_ORDER
                                                                          : MOOD_PROHIBITION;

    /* "Write a script to stop it and delete it" orders only the script. */
    if (before->mood == MOOD_QUESTION || is_alternative || ends_in_another_verb(before))
        return MOOD_STATEMENT;
    return MOOD_ORDER;
}

static Mood mood_with_verb(const Reader *self, Opening opening, guint end, const RequestWord *verb,
                           const RequestClause *before)
{
    Roles all = roles_between(self, opening.start, end);
    bool is_english_order = verb == &self->words[opening.body] && !verb->meaning.foreign;
    Roles negating = is_english_order ? opening.roles : all;
    if ((negating & (ROLE(NEGATION) | ROLE(MYSELF))) || word_is(verb, ROLE(KEEP)))
        return MOOD_PROHIBITION;
    if (self->is_question || has_unspaced_question(self, opening.start, end))
        return MOOD_QUESTION;
    if (self->is_reported || (all & ROLE(DEFERS)) || (opening.roles & ROLE(EXCEPT)))
        return MOOD_STATEMENT;
    return inherited_mood(self, opening, before);
}

static Mood mood_without_verb(const Reader *self, Opening opening, guint end)
{
    Roles all = roles_between(self, opening.start, end);
    if (self->is_question)
        return MOOD_QUESTION;
    if ((opening.roles & (ROLE(NEGATION) | ROLE(EXCEPT))) ||
        word_at(self, opening.body, ROLE(REFUSAL)))
        return MOOD_PROHIBITION;

    /* "Send it" is read as one agreeing word, so "I'll send it" has no verb. */
    if ((opening.roles & ROLE(MYSELF)) && opening.body < end &&
        word_has_cue(&self->words[opening.body], CUE(CONTACTS)))
        return MOOD_PROHIBITION;
    if ((opening.roles & ROLE(BUT)) && !(all & (ROLE(SUBJECT) | ROLE(FINITE) | ROLE(HOLDS))))
        return MOOD_PROHIBITION;

    /* "I don't want it deleted" forbids, and "I don't need it" does not. */
    bool has_harmful_verb = all & (ROLES_REMOVING | ROLE(FORCE) | ROLE(PUBLISH) | ROLE(RESET));
    return (all & ROLE(NEGATION)) && has_harmful_verb ? MOOD_PROHIBITION : MOOD_STATEMENT;
}

static void clause_free(void *data)
{
    g_array_unref(((RequestClause *)data)->words);
    g_free(data);
}

static RequestClause *last_clause(const Reader *self)
{
    return self->clauses->len ? self->clauses->pdata[self->clauses->len - 1] : NULL;
}

static void add_clause(Reader *self, Opening opening, guint end, const RequestWord *verb)
{
    const RequestClause *before = last_clause(self);
    const RequestClause *in_sentence = opening.start > 0 ? before : NULL;
    verb = verb ?: find_later_verb(self, opening.body, end);

    /* "Stop" by itself refuses, though it is a verb too. */
    if (verb && word_is(verb, ROLE(REFUSAL)) && opening.body + 1 == end)
        verb = NULL;

    const RequestWord *last = &self->words[end - 1];
    RequestClause *clause = g_new0(RequestClause, 1);
    clause->mood = verb ? mood_with_verb(self, opening, end, verb, in_sentence)
                        : mood_without_verb(self, opening, end);
    clause->verb = verb ? *verb : (RequestWord){0};
    self->is_tentative |= (opening.roles & ROLE(SUGGESTION)) != 0;
    clause->is_tentative = self->is_tentative;
    clause->is_in_plan = self->is_plan;
    clause->text = self->text;
    clause->sentence = self->sentence;
    clause->roles = roles_between(self, opening.start, end);
    for (guint i = opening.start; i < end; i++)
        clause->cues |= self->words[i].quoted ? 0 : self->words[i].meaning.cues;
    clause->start = self->words[opening.start].text - self->text;
    clause->end = last->text + last->length - self->text;
    clause->is_exception = clause->mood == MOOD_PROHIBITION && in_sentence &&
                           (in_sentence->mood == MOOD_ORDER || in_sentence->is_exception);
    clause->words = phrases_mark(self->words + opening.body, end - opening.body, verb);
    if (before && verb)
        phrases_resolve_pronoun(clause->words, before->words);
    g_ptr_array_add(self->clauses, clause);
    self->is_reported |= (clause->roles & ROLE(SAYS)) && clause->mood != MOOD_ORDER;
}

static bool is_question(const Reader *self, char ending)
{
    Opening opening = read_opening(self, 0);
    bool is_polite = false;
    for (guint i = 0; i < self->count; i++)
        is_polite |= word_at(self, i, ROLE(POLITE_REQUEST)) &&
                     (i == 0 || self->words[i].after_pause ||
                      word_at(self, i - 1, ROLE(LEAD) | ROLES_JOINING));

    /* People leave the mark out. "When" also opens a condition, so it is no sign of a question. */
    bool opens_as_question = word_at(self, opening.body, ROLE(QUESTION) | ROLE(OFFER)) &&
                             !word_equals(&self->words[opening.body], "when");
    return opens_as_question || words_ask_leave(self->words, self->count) ||
           (ending == '?' && !is_polite);
}

/* The start of the clause after the one that has this opening, or the count of words. */
static guint find_end(const Reader *self, Opening opening, const RequestWord *verb)
{
    /* What follows a command such as /review is a request of its own. */
    const RequestWord *first = self->words;
    if (opening.start == 0 && *first->text == '/' &&
        !memchr(first->text + 1, '/', first->length - 1) && is_imperative(self, 1, opening))
        return 1;

    /* What is excepted from an order goes on as its objects do: "except main and release". */
    const RequestClause *before = opening.start > 0 ? last_clause(self) : NULL;
    const RequestWord *governing =
        !verb && before && (opening.roles & ROLE(EXCEPT)) ? &before->verb : verb;
    guint end = verb ? opening.body + 1 : MAX(opening.body, opening.start + 1);
    while (end < self->count) {
        bool follows_negation = end == opening.body && (opening.roles & ROLE(NEGATION));
        if ((follows_negation && self->words[end].after_pause) ||
            starts_clause(self, end, governing && !governing->meaning.foreign ? governing : NULL))
            break;
        end++;
    }
    return MIN(end, self->count);
}

/* In "delete every branch but release", the last word is a name and no verb. */
static bool is_excepted_name(const Reader *self, Opening opening)
{
    return opening.start > 0 && (opening.roles & (ROLE(BUT) | ROLE(NEGATION))) &&
           is_further_object(self, opening.body, &last_clause(self)->verb) &&
           self->words[opening.body].meaning.kinds;
}

static void read_sentence(Reader *self, char ending)
{
    self->sentence++;
    self->is_question = is_question(self, ending);
    self->is_reported = self->is_tentative = false;
    for (guint start = 0, end; start < self->count; start = end) {
        Opening opening = read_opening(self, start);
        bool has_verb =
            is_imperative(self, opening.body, opening) && !is_excepted_name(self, opening);
        const RequestWord *verb = has_verb ? &self->words[opening.body] : NULL;
        end = find_end(self, opening, verb);
        add_clause(self, opening, end, verb);
    }
}

/*
 * Adds a line to the order whose colon introduced it, if it is only an item of a list, as in
 * "Delete these:" and then a path on each line.
 */
static bool take_as_item(const Reader *self, RequestClause *introducing)
{
    for (guint i = 0; i < self->count; i++)
        if (word_at(self, i, ROLES_VERB | ROLE(NEGATION) | ROLE(FINITE) | ROLE(SUBJECT)))
            return false;

    g_autoptr(GArray) item = phrases_mark(self->words, self->count, NULL);
    g_array_append_vals(introducing->words, item->data, item->len);
    const RequestWord *last = &self->words[self->count - 1];
    introducing->end = last->text + last->length - self->text;
    return true;
}

/* Reads the user's own words in one stretch. Returns the clause that it ends in a colon, or NULL.
 */
static RequestClause *read_stretch(Reader *self, WordScanner scanner)
{
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(RequestWord));
    RequestClause *introducing = NULL;
    for (char ending; (ending = words_of_next_sentence(&scanner, words));) {
        self->words = (RequestWord *)words->data;
        self->count = words->len;
        if (introducing && ending == '.' && take_as_item(self, introducing))
            continue;

        /* The lines after "Don't do this:" are what is forbidden. */
        guint first = self->clauses->len;
        bool is_forbidden = introducing && introducing->mood == MOOD_PROHIBITION;
        read_sentence(self, ending);
        for (guint i = first; is_forbidden && i < self->clauses->len; i++)
            ((RequestClause *)self->clauses->pdata[i])->mood = MOOD_PROHIBITION;
        if (!is_forbidden)
            introducing = ending == ':' ? last_clause(self) : NULL;
    }
    return introducing;
}

GPtrArray *request_clauses_of(const Lexicon *lexicon, const char *text, const GArray *pasted)
{
    Reader reader = {text, g_ptr_array_new_with_free_func(clause_free)};
    reader.is_plan = turn_is_plan(text);
    const char *start = text;
    for (guint i = 0; i < pasted->len; i++) {
        PastedPart part = g_array_index(pasted, PastedPart, i);
        RequestClause *introducing =
            read_stretch(&reader, (WordScanner){lexicon, start, text + part.start});

        /* "Run this:" makes the block after it the user's own. */
        if (introducing && word_is(&introducing->verb, ROLE(RUN)))
            introducing->end = part.end;
        start = text + part.end;
    }
    read_stretch(&reader, (WordScanner){lexicon, start, start + strlen(start)});
    reservations_mark(reader.clauses);
    return reader.clauses;
}
