/* Checking the journal's hashes, and keeping the store within its limits. */
#pragma once

#include "userspace/store/steady_clock.h"

/*
 * An object with `records`, `problems` and `head`. `earlier` is a head that was printed before, and
 * that the store must still contain; or NULL.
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

/* For a shared store, whose commits leave this work to the caller: copies the log into the file. */
bool store_needs_merge(const Store *self);
void store_merge_log(Store *self);
