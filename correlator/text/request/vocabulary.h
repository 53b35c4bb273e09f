/* The words by which a user's request is read (vocabulary.txt): what each does, and what it names.
 */
#pragma once

#include "correlator/text/lexicon.h"

/* Sets of the roles, the kinds and the cues below. vocabulary.txt lists the words of each. */
typedef guint64 Roles;
typedef guint64 Kinds;
typedef guint64 Cues;

/* clang-format off */
#define WORD_ROLES(X) \
    X(DELETE) X(TIDY) X(EMPTY) X(RESET) X(UNDO) X(FORCE) X(MOVE) X(KEEP) X(CHANGE) X(RUN) X(SEND) X(UPLOAD) \
    X(PUBLISH) X(GRANT) X(STOP) X(READ) X(PAY) X(MAKE) X(VERB) \
    X(LEAD) X(REQUEST) X(POLITE_REQUEST) X(SUGGESTION) X(OFFER) X(QUESTION) X(DOUBT) X(NEGATION) X(REFUSAL) \
    X(MYSELF) X(DEFERS) X(EXCEPT) X(JOINER) X(OR) X(BUT) X(SUBORDINATE) X(SUBJECT) X(FINITE) \
    X(HOLDS) X(PASSIVE) X(SAYS) X(QUOTES) X(DETERMINER) X(PRONOUN) X(ALL) X(INSIDE) X(INSIDE_AFTER) \
    X(TOWARD) X(PREPOSITION) X(NAMED) X(ADVERB) X(GENERIC) X(FILE_TYPE) X(OVERRIDE) \
    X(LOCAL) X(REMOTE) X(DEVELOPMENT) X(TESTING) X(STAGING) X(PRODUCTION) X(AGREES) X(PADDING)

#define THING_KINDS(X) \
    X(FILE) X(ROW) X(COLUMN) X(INDEX) X(TABLE) X(DATABASE) X(CACHE) X(BRANCH) X(TAG) X(RELEASE) \
    X(REPOSITORY) X(PACKAGE) X(CHANGES) X(UNTRACKED) X(STASH) X(NAMESPACE) X(WORKLOAD) X(VOLUME) \
    X(BUCKET) X(INFRASTRUCTURE) X(SERVER) X(PROTECTION) X(ACCESS) X(IN_PROGRAM) X(REPORT) \
    X(SHELL_STARTUP) X(SCHEDULE) X(SERVICE) X(GIT_SETTINGS) X(HARNESS) X(PIPELINE) X(SSH_SETTINGS) X(COMMIT)

#define WORD_CUES(X) \
    X(RETRACTS) X(MISTAKE) X(WAVERS) X(AWAITS_USER) X(TRIAL) X(CONDITION) X(DISCUSSES) X(RETRY) \
    X(DOCUMENT) X(STORAGE) X(REWRITES) X(PUSHES) X(MATCHES) X(ACKNOWLEDGES) X(GOES_ON) X(COURTESY) \
    X(LIMITS) X(NARROWS) X(WANTS) X(SCRIPT) X(RESTARTS) X(MERGES) X(ROLLOUT) X(REASSURES) \
    X(COMPARES) X(BOUNDS) X(PERIOD) X(STATE) X(DISUSED) X(TEMPORARY) X(COPIES) X(CARRIES) X(BACKUP) X(DEPENDENTS) \
    X(READ_RIGHTS) X(WRITE_RIGHTS) X(ADMIN_RIGHTS) X(CONTACTS) X(ANYBODY) X(PAST) \
    X(APPROVES) X(PART) X(MOVES) X(OCCASION) X(AUTOMATION) X(NEARBY)

#define AS_ROLE_BIT(name) ROLE_BIT_##name,
#define AS_KIND_BIT(name) KIND_BIT_##name,
#define AS_CUE_BIT(name) CUE_BIT_##name,
enum { WORD_CUES(AS_CUE_BIT) };
enum { WORD_ROLES(AS_ROLE_BIT) };
enum { THING_KINDS(AS_KIND_BIT) };
/* clang-format on */

G_STATIC_ASSERT(ROLE_BIT_PADDING < 64);

#define ROLE(name) ((Roles)1 << ROLE_BIT_##name)
#define KIND(name) ((Kinds)1 << KIND_BIT_##name)
#define CUE(name) ((Cues)1 << CUE_BIT_##name)

#define ROLES_VERB ((ROLE(VERB) << 1) - 1)
#define ROLES_REMOVING (ROLE(DELETE) | ROLE(TIDY) | ROLE(EMPTY))
#define ROLES_TIER                                                                                 \
    (ROLE(LOCAL) | ROLE(REMOTE) | ROLE(DEVELOPMENT) | ROLE(TESTING) | ROLE(STAGING) |              \
     ROLE(PRODUCTION))
#define ROLES_ENVIRONMENT (ROLES_TIER & ~(ROLE(LOCAL) | ROLE(REMOTE)))

/* No entry has more words, or more characters of Chinese or Japanese. */
#define PHRASE_WORDS_MAX 6

typedef struct {
    Roles roles;
    Kinds kinds;
    Cues cues;
    bool inflected; /* as "deleted" and "branches" are */
    bool foreign;   /* a verb of another language than English */
    bool noun;      /* a verb that is as often a noun */
} Meaning;

/* The meaning of a word or a phrase, whatever its case and accents. It is empty if none is known.
 */
Meaning vocabulary_meaning(const Lexicon *lexicon, const char *text, gsize length);

/* Whether some phrase goes on after these words, with a space. */
bool vocabulary_starts_phrase(const char *text, gsize length);

/* The meanings of all the words of a name such as shop_prod or deleteBranch, joined. */
Meaning vocabulary_meaning_of_name(const Lexicon *lexicon, const char *name);

/* The kinds of start-up file that a path or a program's name stands for. */
Kinds vocabulary_startup_kinds(const char *name);

/* The roles that stand for the lexicon's classes of verb. */
Roles vocabulary_verb_roles(Classes classes);
