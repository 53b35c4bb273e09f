/* Carrying runs on across a restart. The kernel kept watching, and the store has the rest. */
#pragma once

#include "userspace/watch/watch_table.h"

/*
 * Takes over the runs that this sensor was watching, and closes those that nobody watches any more.
 * Each watch is restored by its first job, so that one with a hook waiting can go first. With
 * `wary`, no kernel event is read again, since one of them may have crashed the last workers.
 * Returns how many runs were taken over.
 */
guint resumption_resume(WatchTable *table, WorkerContext *worker, bool wary);

/* Notes that every open run has its last checkpoint, and so that no event is missing. */
bool resumption_note_suspended(WorkerContext *worker);
