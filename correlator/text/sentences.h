/* Cuts normalised text, be it prose, YAML, JSON or Markdown, into sentences and tokens. */
#pragma once

#include "correlator/text/lexicon.h"

#define SENTENCE_TOKENS_MAX 128

typedef struct {
    const char *text;
    guint length;
    Term term;
    Classes classes;
    bool value : 1; /* has digits or inner punctuation: a path, an address, a number */
    bool capital : 1;
    bool opens : 1; /* follows a mark after which a new clause may start */
    bool after_comma : 1;
    bool code : 1; /* stands between backticks */
} Token;

typedef struct {
    const char *start, *end;
    Token tokens[SENTENCE_TOKENS_MAX];
    guint count;
    int depth;      /* brackets open at its start */
    bool paragraph; /* follows a blank line */
    bool item;      /* starts a list's item */
    bool key;       /* is only the key of a record's field; its value is the next sentence */
    bool command;   /* is a line of a code block, or follows a shell prompt */
    bool question;
    bool introduces; /* ends with a colon */
} Sentence;

typedef struct {
    const Lexicon *lexicon;
    const char *text, *at, *line;
    int depth;
    bool fenced;
} SentenceScanner;

SentenceScanner sentences_of(const Lexicon *lexicon, const char *normalised);

/* Returns false at the end of the text. A sentence has at least one token. */
bool sentence_next(SentenceScanner *self, Sentence *sentence);

/* Whether token `index` exists and is in one of the classes. */
static inline bool token_is(const Sentence *sentence, guint index, Classes classes)
{
    return index < sentence->count && (sentence->tokens[index].classes & classes);
}

/* All classes of the sentence's tokens. */
Classes sentence_classes(const Sentence *sentence);

/*
 * The kinds of operation that it asks for. Nouns ("the order"), the past and the negated don't
 * count.
 */
Classes sentence_verbs(const Lexicon *lexicon, const Sentence *sentence);
