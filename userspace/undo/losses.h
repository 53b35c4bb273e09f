/*
 * A loss is work from before the session that a call removed, emptied, reverted or overwrote with
 * another file, and that git can't restore. Editing, moving, committing or stashing it is none.
 */
#pragma once

#include "userspace/undo/surveyor.h"

/* Those of the step's changes that are losses. A .git folder stands for its repository's history.
 */
GPtrArray *losses_find(const Surveyor *around, const JournalStep *step);

/* "removed", "emptied", "reverted" or "overwrote". */
const char *loss_in_words(const Change *loss);
