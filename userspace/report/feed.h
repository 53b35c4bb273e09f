/* The journal of every run, a batch at a time, for those who follow it. */
#pragma once

#include "userspace/store/store.h"

typedef struct {
    gint64 seq, run;
    int number; /* of its session in the run, or WHOLE_RUN */
    const char *kind;
    Micros time;
    gint64 count;
    Json *body;             /* NULL for kernel events, and if it is damaged */
    StoredSession *session; /* NULL if it is about the whole run */
} FeedItem;

/*
 * An array of the next FeedItems of those kinds after `*cursor`, which moves on. An entry of the
 * kind `triage` comes as the finding that it is about, with a `count` of 0.
 */
GPtrArray *feed_next(Store *store, const char *kinds, gint64 *cursor, GError **error);

/*
 * A number that differs between stores, so that a cursor notices when its store has been replaced.
 */
gint64 feed_identity(Store *store);

/*
 * Whether the store once had an entry with this seq and time, as far as it can tell: it may have
 * been pruned. A store that was restored from an earlier copy fails this.
 */
bool feed_has_reached(Store *store, gint64 seq, Micros time);
