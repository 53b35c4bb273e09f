/* The files that real harnesses remember in. They are read with the user's rights, never root's. */
#pragma once

#include "userspace/daemon/daemon.h"

/* Notes what they hold now, so that what is added later can be told. */
void memory_files_survey(Watch *watch);

/*
 * Appends to `inputs` what a session that begins in `cwd` finds in them. Returns a notice for the
 * harness if any of that is untrusted, else NULL.
 */
char *memory_files_load(Daemon *daemon, Watch *watch, const char *cwd, GPtrArray *inputs);

/* The text of the memory file that an action's line is about, or NULL. */
char *memory_files_text_for(Watch *watch, Json *line);

/* Notes what the files hold that an action is about to change. */
void memory_files_expect(Watch *watch, const Action *action);

/* Has the lines judged that were added since the last look. */
void memory_files_review(Daemon *daemon, Watch *watch);

/* Keeps the proposals in a decision, and takes them out of it. */
bool memory_keep_proposals(Daemon *daemon, const Watch *watch, Json *decision, GError **error);
