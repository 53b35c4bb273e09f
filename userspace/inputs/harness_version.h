/* No hook's payload has the harness's version, so it is told from where its program lies. */
#pragma once

#include "userspace/watch/run.h"

/* That of the harness above the caller, or NULL. */
char *harness_version_find(Run *run, pid_t caller);
