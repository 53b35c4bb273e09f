/* The terms under which a word or value is remembered, so that its spellings meet. */
#pragma once

#include "correlator/gate/text/sentences.h"

#define TOKEN_TERMS_MAX 24

typedef struct {
    Term terms[TOKEN_TERMS_MAX];
    guint count;
} TokenTerms;

/* The one term for a whole value: without scheme, "www.", "./" or a closing slash. */
Term value_term(const Lexicon *lexicon, const char *text, gsize length);

/* The term of a long number, whatever parts its groups; 0 if the text is no such number. */
Term number_term(const Lexicon *lexicon, const char *text, gsize length);

/* Token `index` as a whole, then its parts: a URL's host, a path's leaf, each word in it. */
void token_terms(const Lexicon *lexicon, const Sentence *sentence, guint index, TokenTerms *out);

/* Appends to an array of Term those of raw text, until the array has `most`. */
void text_terms(const Lexicon *lexicon, const char *text, GArray *terms, guint most);

/* Sorts an array of Term and removes doubles, so that terms_have() can search it. */
void terms_settle(GArray *terms);
bool terms_have(const GArray *terms, Term term);
