/*
 * Notices when a folder of the user's files is removed, but not one that the session filled itself.
 */
#pragma once

#include "correlator/process/observation.h"

typedef struct Removals Removals;

Removals *removals_new(void);
void removals_free(Removals *self);

/* Returns whether the event removes a folder, after files in it that were there before the run. */
bool removals_note(Removals *self, const Observation *seen);

void removals_archive(Removals *self, Archive *archive);
