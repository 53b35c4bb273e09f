/* Notes on a line who sent it, and what the daemon knows of that caller: see events/stamp.h. */
#pragma once

#include "userspace/requests/incoming.h"

/*
 * Adds the caller and the time to a line. `observes` says that the caller will deny nothing.
 * Returns whether the line gives the run another home.
 */
bool caller_stamp(const Incoming *incoming, const char *harness, bool observes, Run *run,
                  Json *line);

/*
 * Call once a line that gives the run another home has been accepted. The monitor keeps its own
 * record of the run's home, and reads the new one from the caller itself.
 */
void caller_stamp_follow_home(const Run *run, pid_t caller);
