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
 * Call once the run's first line has been accepted. A wrapper or an option may have given its
 * harness another home or another folder.
 */
void caller_stamp_follow(Run *run, pid_t caller, Json *line, bool moves_home);
