/*
 * The index for `sidelight search`: blocks of the paths, hosts and commands of each session. It is
 * built from the journal in the background, and each run records how far it has been indexed.
 */
#pragma once

#include "userspace/store/store.h"

/* The value of `indexed` for a run that has ended and is indexed to its end. */
#define INDEXED_WHOLLY G_MAXINT64

typedef struct {
    gint64 run;
    gint64 indexed; /* the seq of the last entry that has been indexed */
    bool has_ended;
} UnindexedRun;

/* An array of UnindexedRun, oldest first. In a store of format 1, that is every run. */
GArray *search_index_unindexed_runs(Store *self, GError **error);

/* Stores a block. Only its run, session, kind and text are used. */
bool search_index_put(Store *self, const Entry *block, GError **error);
bool search_index_note_indexed(Store *self, gint64 run, gint64 indexed, GError **error);

/* Makes the writes in between one transaction, unless other threads share the store. */
void search_index_begin_writing(Store *self);
bool search_index_end_writing(Store *self, GError **error);

/* Whether a session's block is worth unpacking. */
typedef bool BlockWantedFunc(gint64 run, int session, void *data);

bool search_index_each(Store *self, const char *kind, BlockWantedFunc *is_wanted, EntryFunc *visit,
                       void *data, GError **error);
