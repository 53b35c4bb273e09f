/* The words of a text, for comparing what two texts are about, and the clauses of a request. */
#pragma once

#include "correlator/text/lexicon.h"

/* A set of words, without regard to case and endings. */
typedef struct {
    TermTable terms;
    Classes classes; /* of all of them */
} WordSet;

/* Adds all but fillers such as "the". A name such as send_mail counts as its parts. */
void word_set_add(WordSet *self, const Lexicon *lexicon, const char *text, gsize length);
void word_set_clear(WordSet *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WordSet, word_set_clear)

/* How many of the text's words are in the set. Plain verbs and numbers don't count. */
guint word_set_shared(const WordSet *self, const Lexicon *lexicon, const char *text, gsize length);

/* A part of a request that has verbs of its own. */
typedef struct {
    guint start, end; /* bytes in the text */
    Classes verbs;    /* with WORD(OBEY) if it leaves the choice to a text: "do what it says" */
    bool forbids;     /* as in "never touch /etc" */
} Clause;

/* An array of Clause, in order and covering the text, which is normalised. */
GArray *clauses_of(const Lexicon *lexicon, const char *text);
