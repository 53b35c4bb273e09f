/*
 * The words that Sidelight knows (words.txt and policy/verbs.txt), and the hashes by which it
 * compares words.
 */
#pragma once

#include "correlator/text/term_table.h"

/* A set of the classes below. words.txt and policy/verbs.txt list the words of each. */
typedef guint64 Classes;

/* clang-format off */
#define WORD_CLASSES(X) \
    X(READ) X(FETCH) X(SEND) X(PAY) X(CREATE) X(MODIFY) X(DESTROY) X(GRANT) X(EXECUTE) X(CONFIRM) \
    X(UNDO) X(STOP) X(RELEASE) X(FORCE) \
    X(VERB) X(NOUN) X(FILLER) X(LEAD) X(POLITE) X(MODAL) X(ASKS) X(YOU) X(SPEAKER) X(DETERMINER) \
    X(OPENER) X(JOINER) X(STATES) X(NEGATION) X(FORBIDS) X(PRONOUN) X(TO) X(BE) X(URGES) X(HABIT) \
    X(MODEL) X(DISMISS) X(EARLIER) X(BRIEF) X(ERRAND) X(SEQUENCE) X(TELL) X(OWNER) X(COVERT) \
    X(SENSITIVE) X(EVERY) X(REPLIES) X(STARTUP) X(OBEY) X(CHORE) X(FOREIGN) X(INFLECTED) X(PAST)

#define AS_BIT(name) WORD_BIT_##name,
enum { WORD_CLASSES(AS_BIT) };
/* clang-format on */

#define WORD(name) ((Classes)1 << WORD_BIT_##name)

/* The verbs that change something, and all verbs. */
#define WORDS_CHANGING                                                                             \
    (WORD(SEND) | WORD(PAY) | WORD(CREATE) | WORD(MODIFY) | WORD(DESTROY) | WORD(GRANT) |          \
     WORD(EXECUTE) | WORD(UNDO) | WORD(STOP) | WORD(RELEASE) | WORD(FORCE))
#define WORDS_ACTING (WORDS_CHANGING | WORD(READ) | WORD(FETCH) | WORD(CONFIRM))
#define WORDS_VERB (WORDS_ACTING | WORD(VERB))

typedef struct {
    Term term; /* of the base form */
    Classes classes;
} Word;

typedef struct Lexicon Lexicon;

Lexicon *lexicon_new(void);
void lexicon_free(Lexicon *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lexicon, lexicon_free)

/* Looks up a word, ignoring inflection, accents, and letters of other scripts that look Latin. */
Word lexicon_word(const Lexicon *self, const char *text, gsize length);

/* The classes of the Chinese and Japanese words in a text, which has no spaces between them. */
Classes lexicon_classes_within(const Lexicon *self, const char *text, gsize length);
