/* Finds the files that a step only moved, though it may have edited or compressed them too. */
#pragma once

#include "userspace/undo/surveyor.h"

/* Sets `has_moved` of each such version. The user's work stays theirs in its new place. */
void moves_note(const Surveyor *around, const JournalStep *step);
