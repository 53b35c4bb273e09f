/* Looks for one wanted term in blocks of terms: see terms.h. */
#pragma once

#include "userspace/search/terms.h"

typedef struct Matcher Matcher;

/*
 * A path is a pattern as in the policy, which may also hold ? and [abc]. A host also matches its
 * subdomains, and may hold *. A command matches any part of a command line. A tool matches by
 * its whole name or by its server's, and may hold * too.
 */
Matcher *matcher_new(TermKind kind, const char *wanted, GError **error);
void matcher_free(Matcher *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matcher, matcher_free)

/* A copy of the block's first term that fits, or NULL. A NUL must follow the block. */
char *matcher_find(Matcher *self, const char *block, gsize length);
