/* Carrying runs on across a restart of the daemon. The kernel kept watching, and the store has the
 * rest. */
#pragma once

#include "userspace/daemon/daemon.h"

/* Leaves the watches' runs open, for the next daemon. */
void resumption_suspend(Daemon *daemon);

/* Takes over the runs that this sensor was watching, and closes those that nobody watches any more.
 */
void resumption_resume(Daemon *daemon);
