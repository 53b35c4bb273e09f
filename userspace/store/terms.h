/*
 * The index for `sidelight search`: blocks of the paths, hosts and commands of each session. It is
 * made from the journal, some time after, and a run says how far it has come.
 */
#pragma once

#include "userspace/store/store.h"

/* As how far a run is indexed: it has ended, and all of it is. */
#define INDEXED_WHOLLY G_MAXINT64

typedef struct {
    gint64 run;
    gint64 indexed; /* the seq of the last entry that is */
    bool has_ended;
} UnindexedRun;

/* An array of those that are not indexed wholly, oldest first. In format 1, that is every run. */
GArray *terms_unindexed_runs(Store *self, GError **error);

/* Of `block`, the run, the session, the kind and the text count. */
bool terms_put(Store *self, const Entry *block, GError **error);
bool terms_note_indexed(Store *self, gint64 run, gint64 indexed, GError **error);

/* Makes the writes in between one transaction, unless other threads share the store. */
void terms_begin_writing(Store *self);
bool terms_end_writing(Store *self, GError **error);

/* Whether a session's block is worth unpacking. */
typedef bool BlockWantedFunc(gint64 run, int session, void *data);

bool terms_each(Store *self, const char *kind, BlockWantedFunc *is_wanted, EntryFunc *visit,
                void *data, GError **error);
