/* Telling which lines are about the same tool call, where no shared id says so. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart call_matching_part;

/* Gives a line with a CALL_DIGEST its own id, or that of the call which it answers. */
void call_matching_pair(Run *run, Json *line);

/* Moves a line from the MCP proxy into the session of the harness that runs the proxy. */
void call_matching_move_to_harness(const Run *run, pid_t proxy, Json *line);

/* The action that the harness's hook has reported for the same call as the proxy's line, or NULL.
 */
const Action *call_matching_find_twin(Run *run, Json *line);
