/* Checking the journal's hashes, and keeping the store within its limits. */
#pragma once

#include "userspace/store/store.h"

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

/* Removes whole runs that have ended, a few at a time. Those with evidence go last. */
bool store_prune(Store *self, const Retention *limits, Micros now, GError **error);
