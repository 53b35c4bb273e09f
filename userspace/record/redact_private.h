/* What redactor.c, redact.c and redact_values.c share. */
#pragma once

#include "correlator/base/credentials.h"
#include "userspace/record/password_options.h"
#include "userspace/record/redact.h"

/* A shorter value is redacted where it is found, but is not looked for elsewhere. */
#define REMEMBERED_BYTES_MIN 8

struct Redactor {
    guint8 key[REDACTION_KEY_BYTES];
    guint64 scope;
    PasswordOptions *password_options; /* or NULL */
    GHashTable *remembered;            /* fingerprints of redacted values, each within its scope */
    GHashTable *anchors; /* an anchor's hash → an array of its lengths, as guint16 */
    guint8 *anchor_bits; /* a bit for each such hash; NULL while there is none */
    GHashTable *scopes;  /* the scopes that have fingerprints */
    GHashTable *numbers; /* a value's hash → its number, if marks are numbered; else NULL */
    GArray *fresh;       /* guint64: fingerprints not yet exported; NULL if none ever are */
    guint64 exported;
    bool remembers; /* whether the current scope has any */
};

/* How hard to look at a text. */
typedef struct {
    Exposure exposure;
    bool is_secret_setting; /* every word that may be random is redacted */
    bool tries_parts;       /* a known value is found inside a word too, as in id-VALUE */
    int depth;              /* how many encodings have been decoded to get to it */
    const Chooser *chooser; /* or NULL */
} Scrutiny;

/* redactor.c */
void redactor_remember(Redactor *self, const char *value, gsize length);
bool redactor_knows(const Redactor *self, const char *value, gsize length);

/* The first known value in the text that has an anchor, and the longest if several start there. */
Span redactor_find_anchored(const Redactor *self, const char *text, const char *end);

/* The hex digits that stand for a value in its mark. */
char *redactor_digits_for(Redactor *self, const char *value, gsize length);

/* redact.c. Returns NULL if the text holds no credential. */
char *redact_with(Redactor *self, const char *text, Scrutiny scrutiny);

/* A copy of `text` with a mark in the place of `span`. */
char *redact_span(Redactor *self, const char *text, Span span);
