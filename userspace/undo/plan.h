/* Works out what taking back some steps would do to each path, from what is on the disk now. */
#pragma once

#include "userspace/undo/journal.h"

typedef struct {
    char *path;
    Version *now, *target;
    Version *original;    /* before the oldest of the steps */
    const char *why_left; /* why it does not get its original back; or NULL */
} PlannedPath;

/*
 * Returns each PlannedPath, sorted by path. `steps` are JournalStep, oldest first. With `force`,
 * what has changed since is taken back too.
 */
GPtrArray *plan_undo(const UserFiles *files, const Policy *policy, const GPtrArray *steps,
                     bool force);
