/* What the processes above a command say of it. Only those below its harness count. */
#pragma once

#include "correlator/process/observation.h"

/* Whether the process is the agent's doing: that of a tool call, a background job or an MCP server.
 */
bool lineage_is_agents(const Observation *seen);

/* Whether the process, or one above it, runs a program or a package that has the trait. */
bool lineage_has_trait(const Observation *seen, ProgramTrait trait);

/* Whether one above it runs that program. `program` may have a folder. */
bool lineage_has_program(const Observation *seen, const char *program);

/* The nearest script or build tool above the process, or "a command" if there is none. */
const char *lineage_script_name(const Observation *seen);

bool lineage_runs_tests_or_migration(const Observation *seen);

/* Whether a program of the table runs it as a step of its own work, as `git push` runs ssh. */
bool lineage_is_step_of_program(const Observation *seen);
