/* Checking the journal's hashes, and keeping the store within its limits. */
#pragma once

#include "userspace/store/steady_clock.h"

/*
 * Returns an object with `records`, `problems` and `head`. `earlier` is NULL, or a head that was
 * printed before and that the store must still contain.
 */
Json *store_verify(Store *self, const char *earlier, GError **error);

typedef struct {
    Micros age;          /* of a run with nothing to show */
    Micros evidence_age; /* of one with a finding or a stopped action */
    gint64 bytes;
} Retention;

/*
 * Removes whole runs in short steps, for at most `patience`. `now` is from store_read_clocks().
 * Returns whether there is more to do.
 */
bool store_prune(Store *self, const Retention *retention, ClockReading now, Micros patience,
                 GError **error);

/* A shared store's commits don't merge the log into the file, so its owner must call these. */
bool store_needs_merge(const Store *self);
void store_merge_log(Store *self);
