/* `sidelight run` without root: the system's daemon does the watching. */
#pragma once

#include "userspace/cli/run_ending.h"

/* `ending` lacks its `watched`. Returns the exit status. */
int run_as_user(char **words, bool untrusted_prompt, RunEnding ending, GError **error);
