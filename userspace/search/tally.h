/* Counts the sessions, people and hosts that have each term of one kind: see fields.h. */
#pragma once

#include "userspace/search/terms.h"

typedef struct TermTally TermTally;

/* Sessions that ended before `since` don't count. */
TermTally *tally_new(Micros since);
void tally_free(TermTally *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TermTally, tally_free)

/* `host` is NULL unless the session is a fleet's. A block may come twice. */
void tally_add(TermTally *self, const StoredSession *session, const char *host, const char *block);

/*
 * An array, sorted by term, of objects with `fields`, `sessions`, `users`, `hosts`, `first` and
 * `last`. The last two are the starts of sessions.
 */
Json *tally_to_json(const TermTally *self);

/* That array for a store. With a `uid` that is not negative, only that user's sessions count. */
Json *tally_store(Store *store, TermKind kind, Micros since, gint64 uid, GError **error);
