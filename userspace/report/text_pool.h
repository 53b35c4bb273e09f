/*
 * Texts that share a number of bytes. Short ones stay whole, and when the bytes run out, the
 * longest are all cut to one length. A text counts for what it takes as JSON in a page.
 */
#pragma once

#include "correlator/base/base.h"

typedef struct {
    char *text; /* it may yet be cut, as long as more are added */
    gsize length, whole_length;
} PooledText;

typedef struct TextPool TextPool;

TextPool *text_pool_new(gsize bytes);
void text_pool_free(TextPool *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextPool, text_pool_free)

/* The result belongs to the pool. */
PooledText *text_pool_add(TextPool *self, const char *text);
