/*
 * The worker's side of the saver: see undo/saver.h. It tells the saver which call touched which
 * path, and records what the saver finds.
 */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart saving_part;

/* Call before a harness's line is recorded. A call waits here for the copies, and a result for its
 * losses. */
void saving_before_line(Run *run, Json *line);

/* Call once the line has been decided and file protection is up to date, and before it is answered.
 */
void saving_after_line(Run *run, const Session *session, Json *line);

/* Takes a call back. Returns what to tell the user and the agent. */
char *saving_undo(Run *run, const Action *action);

/* What undo does not cover, for the user; or NULL. Each thing is given once. */
char *saving_take_notes(Run *run);
