/*
 * Finds a value, the needle, in a text. A Bloom filter lets a search skip text that can't hold the
 * value. A match is always confirmed in the text itself, so no result depends on a hash.
 */
#pragma once

#include "correlator/base/base.h"

#define NEEDLE_PROBES_MAX 8

/* A needle whose count of searched bytes is past this finds nothing more. */
#define SEARCHED_BYTES_MAX ((gsize)256 << 20)

typedef enum {
    MATCH_NAME,  /* the same text but for case, and not a part of a longer value */
    MATCH_PATH,  /* likewise, but folders may come before it */
    MATCH_URL,   /* likewise, but a scheme may come before it and a path after it */
    MATCH_WORDS, /* the same letters and digits, however they are quoted or grouped */
} MatchKind;

typedef struct {
    MatchKind kind;
    char *text;
    guint64 probes[NEEDLE_PROBES_MAX];
    guint probe_count;
    gsize *searched; /* counts the bytes that needle_find() goes through; or NULL */
} Needle;

typedef struct {
    guint start, end;
} TextRange;

/* A name that is an account number or a telephone number matches however its digits are grouped. */
Needle needle_new(MatchKind kind, const char *text);
void needle_clear(Needle *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Needle, needle_clear)

/* Finds the first occurrence that starts within `*range`, and moves the range's start past it. */
bool needle_find(const Needle *self, const char *text, TextRange *range, TextRange *found);

/* A Bloom filter of a text's words and pairs of words. Layers keep parts of the text apart. */
typedef struct {
    guint64 *bits;
    guint mask;
} TextFilter;

TextFilter text_filter_new(gsize text_bytes);
void text_filter_clear(TextFilter *self);
void text_filter_add(TextFilter *self, const char *text, TextRange range, guint layer);
bool text_filter_may_hold(const TextFilter *self, const Needle *needle, guint layer);

/* Has the CPU fetch what text_filter_may_hold() will read first. */
void text_filter_prefetch(const TextFilter *self, const Needle *needle, guint layer);
