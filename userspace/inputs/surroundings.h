/* What the daemon finds out for a harness's adapter: files, and what the session has received. */
#pragma once

#include "userspace/harness/hook_call.h"
#include "userspace/watch/run.h"

extern const RunPart surroundings_part;

Surroundings surroundings_of(Run *run);

/* The process that a caller reports for, or NULL. */
const Process *surroundings_harness(const Run *run, pid_t caller);

/* After a prompt or a skill, the transcript may hold text that no hook reports. */
void surroundings_note_line(Run *run, Json *line, const Answer *answer);
