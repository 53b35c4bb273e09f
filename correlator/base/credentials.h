/* Recognises credentials in text by their own shape or by what introduces them. */
#pragma once

#include "correlator/base/credential_words.h"

typedef struct {
    const char *start, *end;
} Span;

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

/* Whether it has the shape of a known issuer's tokens, and is neither a placeholder nor public. */
bool credential_is_token(const char *value);

/* Whether one NAME=VALUE entry of an environment holds a credential. */
bool variable_holds_credential(const char *entry);

/* The name of the first variable that holds a credential, or NULL. */
char *environment_credential(char **environment);
