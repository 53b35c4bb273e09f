/* `sidelight run` without root: the system's daemon does the watching. */
#pragma once

#include "correlator/events/run_info.h"
#include "userspace/cli/run_ending.h"

/* Of `wishes`, only what makes the run stricter counts. `ending` lacks its `watched`. Returns the
 * exit status. */
int run_as_user(char **words, const RunInfo *wishes, RunEnding ending, GError **error);
