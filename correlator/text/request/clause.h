/* One clause of a user's turn: its mood, its verb and its phrases. */
#pragma once

#include "correlator/text/request/words.h"

typedef enum {
    MOOD_STATEMENT,
    MOOD_QUESTION,
    MOOD_ORDER,
    MOOD_PROHIBITION, /* "don't delete it", "keep /srv", or a bare "no, wait" */
    MOOD_MENTION,     /* worded as an order, but only discussed or put off: "explain this: …" */
} Mood;

typedef struct {
    Mood mood;
    RequestWord verb;  /* zeroed if it has none */
    GArray *words;     /* RequestWord: those of its phrases, and of those that "it" stands for */
    const char *text;  /* the whole turn */
    guint start, end;  /* bytes in the text; with the block that a final colon introduces */
    guint sentence;    /* its number in the turn, from 1 */
    Roles roles;       /* of all its own words, those that open it too */
    Cues cues;         /* likewise */
    Cues earlier_cues; /* of the verbs of the turn's earlier orders, and of "it is merged" */
    bool is_uncertain; /* it has a condition, or may be only discussed: "delete it if it's empty" */
    bool is_in_discussion; /* its turn asks a question, or talks about a text */
    bool is_tentative;     /* an order that is only suggested: "can we release" */
    bool is_in_plan;       /* it is part of a plan, whose statements say what is to be done */
    bool is_exception; /* a prohibition that narrows the order before it: "… except the thesis" */
} RequestClause;

#define EACH_WORD(word, clause)                                                                    \
    for (const RequestWord *word = (RequestWord *)(clause)->words->data;                           \
         word && word < (RequestWord *)(clause)->words->data + (clause)->words->len; word++)

/* Whether the clause says nothing of what it is about, as "don't" and "keep it" do. */
bool request_clause_is_bare(const RequestClause *self);

/* Whether it says "no need to ask me first" or the like, and so forbids nothing. */
bool request_clause_waives_asking(const RequestClause *self);

/* The clause's first word after those that only open it, or NULL. */
static inline const RequestWord *request_clause_first_word(const RequestClause *self)
{
    return self->words->len ? &g_array_index(self->words, RequestWord, 0) : NULL;
}

/* One phrase of a clause, such as "the old logs". */
typedef struct {
    const RequestWord *first, *end;
    Part part;
} Phrase;

/* Moves a zeroed phrase to the clause's first, and any other to the next. Returns false at the end.
 */
bool request_clause_next_phrase(const RequestClause *self, Phrase *phrase);

#define EACH_PHRASE(phrase, clause)                                                                \
    for (Phrase phrase = {0}; request_clause_next_phrase(clause, &(phrase));)
