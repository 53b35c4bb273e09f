/*
 * Notices when a folder of the user's files is removed, but not one that the session filled itself.
 */
#pragma once

#include "correlator/process/observation.h"

typedef struct Removals Removals;

Removals *removals_new(void);
void removals_free(Removals *self);

/* Takes note of the event, and sets the observation's `emptied_folder` and `removed_own_file`. */
void removals_note(Removals *self, Observation *seen);

void removals_archive(Removals *self, Archive *archive);
