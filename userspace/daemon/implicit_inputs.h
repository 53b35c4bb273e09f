/* Inputs that a model has had, but that its harness does not report. They go before the lines that
 * it does. */
#pragma once

#include "userspace/daemon/daemon.h"

/* A server describes its tools before any session has begun, so that waits for the next call. */
void additions_keep_manual(Watch *watch, Json *line);

/* These insert into `lines`, and list what they inserted in `own`. */
void additions_place_manuals(Watch *watch, GPtrArray *lines, GPtrArray *own);

/* A new session begins with what its harness has loaded from the memory files. */
void additions_place_memory(Daemon *daemon, Watch *watch, GPtrArray *lines, GPtrArray *own);
