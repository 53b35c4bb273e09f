/* A run's link to its inspector: see inspect/inspector.h. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart inspector_link_part;

/* Returns the reply. If there is none in time, it records a gap and returns NULL. */
Json *inspector_ask(Run *run, Json *request);
