/* Finds out which lines are about the same tool call, where they share no id. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart call_matching_part;

/* For a line with a CALL_DIGEST: gives a call a new id, or gives a result the id of its call. */
void call_matching_pair(Run *run, Json *line);

/* Moves a line from the MCP proxy into the session of the harness that runs the proxy. */
void call_matching_move_to_harness(const Run *run, pid_t proxy, Json *line);

/*
 * The action that the harness's hook has reported for the same call as the proxy's line, or NULL.
 */
const Action *call_matching_find_twin(Run *run, Json *line);
