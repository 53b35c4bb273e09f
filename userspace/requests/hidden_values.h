/*
 * A tool's result goes to the model's provider, and from there into files and comments. So the
 * values of secrets are hidden in it, where the harness allows that.
 */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart hidden_values_part;

/*
 * A copy of `result` with a mark in the place of each value, and in `notice` what the model needs
 * to know of that. NULL if it holds none.
 */
Json *hidden_values_hide(Run *run, const Session *session, Json *result, char **notice);

/* For a result that can't be replaced: what to tell the user, once for each secret; or NULL. */
char *hidden_values_report(Run *run, const Session *session, Json *result);

/* Why a call that has such a mark may not run, or NULL. */
const char *hidden_values_object(const Run *run, Json *line);

/* Notes in the line's stamp which values and tokens its call has. Call it before the line is
 * redacted. */
void hidden_values_stamp(const Run *run, Json *line);
