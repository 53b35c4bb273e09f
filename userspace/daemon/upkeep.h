/*
 * The worker's periodic work. It runs five times a second while anything is watched, and otherwise
 * not at all.
 */
#pragma once

#include "userspace/watch/watch_table.h"

typedef struct Upkeep Upkeep;

/*
 * Sets the context's ticker. `on_store_lost` runs in the loop if the store's file is removed or
 * replaced.
 */
Upkeep *upkeep_new(WorkerContext *worker, WatchTable *watches, JobFunc *on_store_lost, void *data);

/* For a job. Removes what retention says, for at most `patience`. Returns whether more is left. */
bool upkeep_prune(Upkeep *self, Micros patience);
