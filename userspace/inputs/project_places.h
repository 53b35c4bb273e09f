/* Keeps the project's own places in step with the folder in which a harness really works. */
#pragma once

#include "userspace/watch/run.h"

/*
 * Reads them anew for `cwd`. Call this only when the run's first session begins: later, an agent
 * may have written the files that name them.
 */
void project_places_follow(Run *run, const char *cwd);
