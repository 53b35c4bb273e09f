/* Cuts a user's text into sentences, and those into words and set phrases with their meanings. */
#pragma once

#include "correlator/text/request/vocabulary.h"

/* What a word is to its clause. orders.c works that out. */
typedef enum {
    PART_GRAMMAR,     /* the verb, a preposition and the like */
    PART_OBJECT,      /* "the logs" in "move the logs in /srv to /tmp for me" */
    PART_CONTAINER,   /* "/srv" */
    PART_DESTINATION, /* "/tmp" */
    PART_OTHER,       /* "me" */
} Part;

typedef struct {
    const char *text; /* points into the whole text */
    guint length;
    Meaning meaning;
    Part part;
    bool starts_phrase : 1;
    bool after_pause : 1; /* follows a comma, a dash, a colon or a bracket */
    bool quoted : 1;      /* stands in quotes or backticks */
    bool value : 1;       /* has digits or inner punctuation: a path, an address, a version */
    bool unspaced : 1;    /* is Chinese or Japanese */
} RequestWord;

typedef struct {
    const Lexicon *lexicon;
    const char *at, *end;
} WordScanner;

/*
 * Replaces `words`, an array of RequestWord, with those of the next sentence. Returns the mark that
 * ends it ('.', '?' or ':'), or '\0' if there is no more.
 */
char words_of_next_sentence(WordScanner *self, GArray *words);

/* Whether a word has one of the roles. One in quotes has none, since it is only mentioned. */
static inline bool word_is(const RequestWord *word, Roles roles)
{
    return !word->quoted && (word->meaning.roles & roles);
}

static inline bool word_has_cue(const RequestWord *word, Cues cues)
{
    return !word->quoted && (word->meaning.cues & cues);
}

/* Whether the word is that text, but for case. */
bool word_equals(const RequestWord *word, const char *text);

/* Likewise for any of several texts, which have spaces between them. */
bool word_is_one_of(const RequestWord *word, const char *texts);

/* Whether the word is that text, but for case and a plural's ending. */
bool word_is_form_of(const RequestWord *word, const char *text);

/* Whether the word is written as a path or an address, and not as a bare name. */
bool word_is_path(const RequestWord *word);

/* Whether it agrees, and can't be a mere acknowledgement, as "ok" and "continue" can. */
static inline bool word_is_firm_yes(const RequestWord *word)
{
    return (word->meaning.roles & ROLE(AGREES)) &&
           !(word->meaning.cues & (CUE(ACKNOWLEDGES) | CUE(GOES_ON)));
}

/* Whether a sentence opens as "ok to publish it" does, which is a question without its mark. */
bool words_ask_leave(const RequestWord *words, guint count);
