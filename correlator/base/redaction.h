/* The mark that stands where a credential was: [redacted:HASH]. Equal values get equal marks. */
#pragma once

#include "correlator/base/base.h"

#define REDACTED_PREFIX "[redacted:"
#define REDACTED_DIGITS 12
#define REDACTED_BYTES (sizeof REDACTED_PREFIX "]" - 1 + REDACTED_DIGITS)
#define REDACTION_KEY_BYTES 32

/* A shorter value is not looked for elsewhere, because it would turn up by chance. */
#define KNOWN_VALUE_BYTES_MIN 6

/* The value's keyed hash in hex, whose first REDACTED_DIGITS go into its mark. */
char *redaction_hash(const guint8 *key, const char *value, gsize length);

/* Those digits as a number. */
guint64 redaction_mark(const guint8 *key, const char *value);

/* A fingerprint is a quick hash by which a value is known again. It is too weak to be shown. */
static inline guint64 fingerprint_add(guint64 hash, char byte)
{
    hash = (hash ^ (guchar)byte) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/*
 * Hashes from the last byte to the first, so that one pass over a text gives the fingerprints of
 * all its suffixes.
 */
static inline guint64 fingerprint_of(guint64 hash, const char *text, gsize length)
{
    while (length > 0)
        hash = fingerprint_add(hash, text[--length]);
    return hash;
}

/* The initial hash for the fingerprints of one key and scope. A watched run's scope is "". */
guint64 fingerprint_seed(const guint8 *key, const char *scope);

/*
 * The hash in the next mark of `*text`, or 0 if there is none. Moves `*text` into that mark, so
 * that the next call finds the one after it.
 */
guint64 redaction_next_mark(const char **text);

/*
 * An anchor lets a known value be found anywhere in a text, whatever stands around it. It has the
 * value's length and a short hash of its first bytes, and is kept among the fingerprints.
 */
#define ANCHOR_TAG 0xa2c40f5bu
#define ANCHOR_BYTES 8

static inline guint16 anchor_hash(guint64 seed, const char *text)
{
    guint64 start;
    memcpy(&start, text, ANCHOR_BYTES);
    return (guint16)((start ^ seed) * 0x9e3779b97f4a7c15u >> 48);
}

static inline guint64 anchor_of(guint64 seed, const char *value, guint16 length)
{
    return (guint64)ANCHOR_TAG << 32 | (guint32)anchor_hash(seed, value) << 16 | length;
}
