/* What the worker does by itself: five times a second while it watches anything, and else never. */
#pragma once

#include "userspace/watch/watch_table.h"

typedef struct Upkeep Upkeep;

/* Sets the ticker of `services`. `on_store_lost` runs in the loop when the file has left its place.
 */
Upkeep *upkeep_new(WorkerContext *worker, WatchTable *watches, JobFunc *on_store_lost, void *data);

/* For a job. Removes what retention says, for at most `patience`. Returns whether more is left. */
bool upkeep_prune(Upkeep *self, Micros patience);
