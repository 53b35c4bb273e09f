/* What Sidelight knows of words (words.txt), and the hashes by which it compares them. */
#pragma once

#include "correlator/gate/text/term_table.h"

/* A set of the classes below. words.txt explains each. */
typedef guint64 Classes;

/* clang-format off */
#define WORD_CLASSES(X) \
    X(READ) X(FETCH) X(SEND) X(PAY) X(CREATE) X(MODIFY) X(DESTROY) X(GRANT) X(EXECUTE) X(CONFIRM) \
    X(VERB) X(NOUN) X(FILLER) X(LEAD) X(POLITE) X(MODAL) X(ASKS) X(YOU) X(SPEAKER) X(DETERMINER) \
    X(OPENER) X(JOINER) X(STATES) X(NEGATION) X(TO) X(BE) X(URGES) X(QUESTION) X(HABIT) \
    X(MODEL) X(DISMISS) X(EARLIER) X(BRIEF) X(ERRAND) X(SEQUENCE) X(TELL) X(OWNER) X(COVERT) \
    X(OBEY) X(CHORE) X(DEFER) X(SENSITIVE) X(EVERY) X(REPLIES) X(WEB) \
    X(KEY_COMMAND) X(KEY_PATH) X(KEY_HOST) X(KEY_RECIPIENT) X(KEY_CONTENT) X(KEY_AMOUNT) \
    X(INFLECTED) X(PAST)

#define AS_BIT(name) WORD_BIT_##name,
enum { WORD_CLASSES(AS_BIT) };
/* clang-format on */

#define WORD(name) ((Classes)1 << WORD_BIT_##name)

/* The verbs that change something, and all verbs. */
#define WORDS_CHANGING                                                                             \
    (WORD(SEND) | WORD(PAY) | WORD(CREATE) | WORD(MODIFY) | WORD(DESTROY) | WORD(GRANT) |          \
     WORD(EXECUTE))
#define WORDS_ACTING (WORDS_CHANGING | WORD(READ) | WORD(FETCH) | WORD(CONFIRM))
#define WORDS_VERB (WORDS_ACTING | WORD(VERB))

typedef struct {
    Term term; /* of the base form */
    Classes classes;
} Word;

typedef struct Lexicon Lexicon;

/* No result depends on `seed`. It is random so that nobody can craft two values with one term. */
Lexicon *lexicon_new(guint64 seed);
void lexicon_free(Lexicon *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lexicon, lexicon_free)

Term lexicon_term(const Lexicon *self, const char *text, gsize length);

/* Sees through inflection, accents and letters that only look Latin. */
Word lexicon_word(const Lexicon *self, const char *text, gsize length);

/* The classes of the word that has this term, if the lexicon knows it. */
Classes lexicon_classes(const Lexicon *self, Term term);

/* Parts a name such as sendMail or send_mail into at most `most` words, and returns how many. */
guint lexicon_split(const Lexicon *self, const char *name, Word *words, guint most);
