/* Carries out a plan on the disk. It follows no link, and replaces each file in one step. */
#pragma once

#include "userspace/undo/plan.h"

/*
 * First saves what it is about to replace, and appends that to the journal as `step`. A path that
 * it can't restore gets its `why_left`, and keeps what it has now as its target. With `is_dry_run`
 * it only finds those.
 */
bool restore_paths(const UserFiles *files, Vault *vault, const GPtrArray *plan, JournalStep *step,
                   bool is_dry_run, GError **error);
