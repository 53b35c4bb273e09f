/* Undoes the escaping, wrapping and encoding that text picks up on its way through tools. */
#pragma once

#include "correlator/base/base.h"

/*
 * Resolves backslash, percent and HTML escapes, drops invisible characters and makes punctuation
 * ASCII. Base64 or hex that holds text is followed by that text in brackets. `text` is valid UTF-8.
 */
char *text_normalise(const char *text);

/* Like text_normalise(), but leaves base64 and hex as they are. */
char *text_unescape(const char *text);

/* The text that a run of base64 or hex digits stands for, or NULL if it stands for none. */
char *text_decode(const char *run, gsize length);

/* How many bytes at `text` could be base64, in either alphabet. */
gsize text_base64_span(const char *text);

/* Valid UTF-8 in Unicode's form NFKC, in which wide and mathematical letters read as plain ones. */
char *text_compatibility_forms(const char *text);
