/* What is looked at now and then while a run goes on. */
#pragma once

#include "userspace/watch/run.h"

/* Records a suspend, a step of the wall clock, or a secret file that the kernel may have forgotten.
 */
void run_check_for_gaps(Run *self);

/* Measures the processes that have run for long. With events lost, it also finds those that ended.
 */
void run_sample_usage(Run *self, bool has_lost_events);

/* The pids, as guint32, of the processes that it takes to be alive, and that are not. */
GArray *run_find_ended(const Run *self);

/* Records the exit of each of those that it still takes to be alive. */
void run_supply_exits(Run *self, const GArray *pids);
