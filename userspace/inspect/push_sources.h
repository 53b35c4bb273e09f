/* Works out which refs a `git push` sends. */
#pragma once

#include "userspace/inspect/inspection.h"

/* Starts the walk at each of them. `words` is git's command line. */
void push_sources_add(git_repository *repository, const GPtrArray *words, git_revwalk *walk);
