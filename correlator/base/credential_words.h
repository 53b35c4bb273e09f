/* Tests on one word: whether it names a credential, and whether it could be the value of one. */
#pragma once

#include "correlator/base/base.h"

/* Separates the words of an argv that is scanned as one text. */
#define WORD_BREAK '\x1f'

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

/* Whether a credential is named after the host's owner, as BILLING_KEY is after billing.example. */
bool credential_is_named_for(const char *name, const char *host);
