/*
 * Makes up ids for the lines that come without one: in1, in2 … for inputs, and e1, e2 … for others.
 */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart line_ids_part;

char *line_ids_next(Run *run, LogKind kind);

/* Makes sure that no later id equals this one, which an earlier run has given. */
void line_ids_reserve(Run *run, const char *id);
