/* A folder that is one run's, with a lock that shows whether that run is still alive. */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

typedef void AbandonedFunc(const char *folder);

/*
 * Makes a folder named `prefix` and six random characters, and sets `lock` to the descriptor that
 * holds it. First it passes on each such folder whose run was killed with no watchdog to clear up
 * after it. Returns NULL and sets errno on failure.
 */
char *run_directory_create(const char *prefix, mode_t mode, AbandonedFunc *clear_up, int *lock);
