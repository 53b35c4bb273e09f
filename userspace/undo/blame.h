/* Gives each change to the call that the sensor saw touch that path. The rest are the user's own
 * edits. */
#pragma once

#include "userspace/undo/journal.h"

typedef struct {
    GHashTable *touches; /* path → JournalStep, which has no changes yet */
    JournalStep *ending; /* of the call whose result has come, or NULL */
    bool has_gaps;       /* the sensor has lost events, so that call is blamed for the rest too */
} Evidence;

/* Adds the changes to the steps, and sets whether each new version still holds the user's work. */
void blame_changes(const UserFiles *files, const GPtrArray *changes, const Evidence *evidence);
