/* Gives each change to the call that the sensor saw touch that path. The rest are the user's own
 * edits. */
#pragma once

#include "userspace/undo/journal.h"

typedef struct {
    GHashTable *touches; /* path → JournalStep, which has no changes yet */
    JournalStep *ending; /* of the call whose result has come, or NULL */
    bool has_gaps;       /* the sensor has lost events, so that call is blamed for the rest too */
    GPtrArray *doubts;   /* gets each Change that no call explains; may be NULL */
} Evidence;

/* Adds the changes to the steps, and sets whether each new version still holds the user's work. */
void blame_changes(const UserFiles *files, const GPtrArray *changes, const Evidence *evidence);

/*
 * A call may change a file while the tree is looked at, after the evidence for that look was
 * gathered. This moves those `doubts` that newer evidence explains to the start of `changes`, and
 * drops the rest.
 */
void blame_prepend_touched(GPtrArray *changes, GPtrArray *doubts, const Evidence *evidence);
