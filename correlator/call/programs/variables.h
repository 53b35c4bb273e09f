/* The shell variables that a line has set so far: a table from each name to the Data of its value.
 */
#pragma once

#include "correlator/call/programs/invocation.h"

GHashTable *variables_new(void);

/* Takes over `data`, whose text is the value. */
void variables_set(GHashTable *variables, const char *name, Data *data);

/* Applies NAME=value or NAME+=value. `source` is what went into that word. */
void variables_assign(GHashTable *variables, const char *assignment, const Data *source);

/*
 * Sets the variable of a for loop. `words` are its name and then its values, and `sources` has a
 * Data for each. A long loop's body may be read only once, so the variable gets the most dangerous
 * value: a secret, or else a path outside the workspace. Returns the index of that word.
 */
guint variables_assign_loop(GHashTable *variables, const CallContext *context,
                            const GPtrArray *words, const GArray *sources);
