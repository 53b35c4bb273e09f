/* Periodic checks of a run: the clocks, the kernel's tables, and long-running processes. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart run_checks_part;

/*
 * Measures the long-running processes. If events were lost, it also supplies their missing exits.
 */
void run_sample_usage(Run *self, bool has_lost_events);

/* The pids, as guint32, of the processes that the run counts as alive, but that have ended. */
GArray *run_find_ended(const Run *self);

/* Records an exit for each of those that the run still counts as alive. */
void run_supply_exits(Run *self, const GArray *pids);
