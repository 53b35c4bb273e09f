/* `sidelight run` without root: the system's daemon does the watching. */
#pragma once

#include "correlator/events/run_info.h"
#include "userspace/cli/run_ending.h"

/*
 * Returns the exit status. Of `wishes`, only `contain` and `untrusted_prompt` are used.
 * `ending.watched` is filled in here.
 */
int run_as_user(char **words, const RunInfo *wishes, RunEnding ending, GError **error);
