/* Recognises credentials in text by their own shape or by what introduces them. */
#pragma once

#include "correlator/base/base.h"

/* Parts the words of an argv that is scanned as one text. */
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

/* Whether a name only has such a word in it, as API_KEY_PROD does. */
bool name_suggests_credential(const char *name, gsize length);

/* Whether a name's last word says that its value is none, as that of CLIENT_ID does. */
bool is_harmless_name(const char *name, gsize length);

/* Whether a word is long enough for a password, and has both letters and digits. */
bool may_be_random(const char *word, gsize length);

/* Whether it moreover looks neither like an identifier nor like a short hash. */
bool looks_random(const char *word, gsize length);

typedef struct {
    Span value; /* its start is NULL if there is none */

    /* Text that follows, in which further words may be parts of it. Either may be NULL. */
    const char *sure_until;   /* those that may be random */
    const char *likely_until; /* those that look random */
} Sighting;

/* The credential that the word at `word` is, or introduces. `before` is the byte before, or 0. */
Sighting credential_at(const char *word, gsize length, char before);

/* The domains, parted by spaces, of whoever issues tokens of that shape; or NULL. */
const char *credential_issuers(const char *value);

/* Whether a credential's name has that of the host's owner, as BILLING_KEY has billing.example. */
bool credential_is_named_for(const char *name, const char *host);

/* Whether NAME=VALUE of an environment holds one. */
bool variable_holds_credential(const char *entry);

/* The name of the first variable that does, or NULL. */
char *environment_credential(char **environment);
