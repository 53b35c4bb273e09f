/* Separates the user's own words from other text that a harness reports as a prompt. */
#pragma once

#include "userspace/watch/run.h"

/*
 * Relabels a redacted line if it is a prompt that was scheduled. If text was piped in beside the
 * user's own words, takes that out and returns a line of its own for it; else returns NULL.
 */
Json *prompts_sort_out(const Run *run, const Process *harness, Json *line);
