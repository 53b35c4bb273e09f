/* Keeps the store within its limits of age and size. retention.c has the rules. */
#pragma once

#include "userspace/store/steady_clock.h"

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
