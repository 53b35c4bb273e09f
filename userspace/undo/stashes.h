/* Follows the user's work into git's stash and out again, so that it stays theirs. */
#pragma once

#include "userspace/undo/journal.h"

/* `stashed` is a set of the paths whose work is in a stash that the session made. `changes` are
 * those of one update. */
void stashes_follow(GHashTable *stashed, const GPtrArray *changes);
