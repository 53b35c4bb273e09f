/* Recognises credentials in text by their own shape or by what introduces them. */
#pragma once

#include "correlator/base/base.h"

/* Separates the words of an argv that is scanned as one text. */
#define WORD_BREAK '\x1f'

typedef struct {
    const char *start, *end;
} Span;

/* The length of the run of letters, digits, _ and - at `text`. */
gsize credential_word_length(const char *text);

/* The length of the unquoted value at `text`, or `most` if that is less. */
gsize credential_value_length(const char *text, gsize most);

/* Whether a name such as DB_PASSWORD or apiKey says that its value is a credential. */
bool is_credential_name(const char *name, gsize length);

/* Whether a name has such a word anywhere in it, as API_KEY_PROD has. That is weaker evidence. */
bool name_suggests_credential(const char *name, gsize length);

/* Whether a name's last word shows that its value is no credential, as in CLIENT_ID. */
bool is_harmless_name(const char *name, gsize length);

/* Whether a word is long enough for a password, and has both letters and digits. */
bool may_be_random(const char *word, gsize length);

/*
 * Whether may_be_random() holds, and the word looks neither like an identifier nor like a short
 * hash.
 */
bool looks_random(const char *word, gsize length);

typedef struct {
    Span value; /* its start is NULL if there is none */

    /* The credential may go on in further words, up to these places. Either may be NULL. */
    const char *sure_until;   /* words before this count if may_be_random() */
    const char *likely_until; /* words before this count if looks_random() */
} Sighting;

/*
 * The credential that starts at `word`, or that `word` introduces. `before` is the byte before the
 * word, or 0.
 */
Sighting credential_at(const char *word, gsize length, char before);

/* The domains of whoever issues tokens of that shape, separated by spaces; or NULL. */
const char *credential_issuers(const char *value);

/* Whether a credential is named after the host's owner, as BILLING_KEY is after billing.example. */
bool credential_is_named_for(const char *name, const char *host);

/* Whether one NAME=VALUE entry of an environment holds a credential. */
bool variable_holds_credential(const char *entry);

/* The name of the first variable that holds a credential, or NULL. */
char *environment_credential(char **environment);
