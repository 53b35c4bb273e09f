/*
 * Texts that share a budget of bytes. When it runs out, the longest texts are all cut to one
 * length, and short ones stay whole. A text costs what it takes as JSON in a page.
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
