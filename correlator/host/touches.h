/* Which call last changed which path, since the saver was last told. */
#pragma once

#include "correlator/process/observation.h"

/* A table from each path to its Action. */
GHashTable *touches_new(void);

void touches_note(GHashTable *touches, const Observation *seen);

/* Removes from `paths` each that a call may have written, as far as the touches tell. */
void touches_remove_explained(GHashTable *touches, GPtrArray *paths);

/* If so, some may have been left out. */
bool touches_are_full(GHashTable *touches);
