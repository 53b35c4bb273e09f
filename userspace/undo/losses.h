/*
 * A loss is work from before the session that a call removed, emptied or reverted, and that git
 * can't restore. Editing it, moving it, committing it or stashing it is none.
 */
#pragma once

#include "userspace/undo/journal.h"

/* Those of the step's changes that are losses. A .git folder stands for its repository's history.
 */
GPtrArray *losses_find(const UserFiles *files, const Tree *tree, const JournalStep *step);
