/* Serves the saver's two requests that read a journal. */
#pragma once

#include "userspace/undo/summary.h"

/*
 * `request` has `sessions`, and the `actions` to take back, or none for all. It may have `dry_run`
 * and `force`. The reply has `restored` and `left`, with their counts, and the `id` of this undo.
 */
Json *undoing_take_back(const Surveyor *around, Json *request, GError **error);

/* The reply has `calls`, each with its `action`, `time`, `count` and first `paths`. */
Json *undoing_list(const Surveyor *around, Json *request);
