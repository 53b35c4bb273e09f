/* Finds the sessions that touched a path, reached a host or ran a command. */
#pragma once

#include "userspace/search/terms.h"

/* What to look for, by TermKind, or NULL. A session must match every kind that is given. */
typedef struct {
    const char *wanted[SEARCHED_KIND_COUNT];
} SearchQuery;

typedef struct Search Search;

Search *search_new(const SearchQuery *query, GError **error);
void search_free(Search *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Search, search_free)

/* Looks through a block, for the session that `key` names. */
void search_take_block(Search *self, const char *key, const Entry *block);

/* An object with the first matching term of each kind, or NULL unless every wanted kind matched. */
Json *search_matches_of(const Search *self, const char *key);

/*
 * The store's sessions that fit, oldest first: objects with `session`, `agent`, `started` and
 * `matches`. With a `uid` that is not negative, only that user's.
 */
Json *search_store(Store *store, const SearchQuery *query, gint64 uid, GError **error);
