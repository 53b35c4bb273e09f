/* What the saver tells the worker: what a call changed, what it lost, and what could be lost next.
 */
#pragma once

#include "userspace/undo/surveyor.h"

/* The members of a `changes` line: its `files` and what it `lost`, each with a count. */
Json *summary_of_step(const Surveyor *self, const JournalStep *step);

/* The members of a `work` line. */
Json *summary_of_work(const Surveyor *self);

/* "created", "changed" or "removed". */
const char *change_in_words(const Version *before, const Version *after);
