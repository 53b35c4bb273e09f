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

/* The credential that the word at `word` is, or introduces. Its start is NULL if there is none. */
Span credential_at(const char *word, gsize length);

/* Whether NAME=VALUE of an environment holds one. */
bool variable_holds_credential(const char *entry);

/* The name of the first variable that does, or NULL. */
char *environment_credential(char **environment);
