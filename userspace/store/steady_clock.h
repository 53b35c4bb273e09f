/*
 * A measure of elapsed time that a wrong wall clock can't hurry, for whatever deletes by age.
 *
 * While the host is up, the steady clock follows the time since boot, which nobody can set. Only
 * the wall clock knows how long the host was off, and it may be wrong. So that time becomes a
 * backlog, which is credited slowly, and only while the wall clock goes on claiming it. The steady
 * clock therefore lags behind after a long pause, which merely keeps data for longer.
 */
#pragma once

#include "userspace/store/store.h"

/* What the host's clocks say at one moment. */
typedef struct {
    const char *boot; /* the kernel's id for this boot */
    Micros uptime;    /* includes the time that the host was suspended */
    Micros wall;
} ClockReading;

ClockReading store_read_clocks(const Store *self);

/*
 * Moves the store's steady clock on to `now`, and returns the time elapsed since its first use. The
 * clock is kept in the store, so it goes on from one process to the next.
 */
Micros store_steady_time(Store *self, ClockReading now);
