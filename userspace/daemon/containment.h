/* Keeps the kernel told where a contained run may still send once it is sealed. */
#pragma once

#include "userspace/daemon/run.h"

/* Until the run is sealed, opens the way to the harness and to what the objective expects. */
void containment_update(Run *run, const Session *session, pid_t caller);
