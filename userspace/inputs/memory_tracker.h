/*
 * Follows the files in which harnesses keep their memory. A helper reads them, with the user's
 * rights.
 */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart memory_tracker_part;

/*
 * Appends to `inputs` what a session that begins in `cwd` finds in them. Returns a notice for the
 * harness if any of that is untrusted, else NULL.
 */
char *memory_tracker_load(Run *run, const char *cwd, GPtrArray *inputs);

/* Likewise for a file that the harness loads later, unless it was among those. */
void memory_tracker_load_one(Run *run, const char *path, const char *text, GPtrArray *inputs);

/* The text of the memory file that an action's line is about, or NULL. */
char *memory_tracker_text_for(Run *run, Json *line);

/* Notes the current text of the memory files that an action is about to change. */
void memory_tracker_expect(Run *run, const Action *action);

/* Has the correlator judge the lines that were added since the files were last read. */
void memory_tracker_review(Run *run);

/* Stores an answer's proposals. Returns the entries, or NULL. */
Json *memory_tracker_keep_proposals(const Run *run, const Answer *answer, GError **error);
