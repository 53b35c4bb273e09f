/* The stored sessions that a command is about. */
#pragma once

#include "userspace/store/store.h"

typedef struct {
    Store *store;
    GPtrArray *sessions; /* StoredSession, with those of one run together */
} Selection;

/*
 * The session whose id is or starts with `id`, with its child sessions; for NULL, the latest run.
 */
Selection *selection_find(Store *store, const char *id, GError **error);
Selection *selection_of_run(Store *store, gint64 run, GError **error);

/* Just that one of the sessions that store_sessions() gave. */
Selection *selection_of_session(Store *store, const StoredSession *session);

void selection_free(Selection *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* `session` is NULL for an entry about the whole run. Returns false to stop. */
typedef bool SelectedFunc(const Entry *entry, const StoredSession *session, void *data);

bool selection_each(const Selection *self, const char *kinds, bool counts_only, SelectedFunc *visit,
                    void *data, GError **error);
