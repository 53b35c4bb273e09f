/* A folder that is one run's, with a lock that shows whether that run is still alive. */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

typedef void AbandonedFunc(const char *folder);

/* Passes on each such folder whose run was killed with no watchdog to clear up after it. */
void run_directory_clear_up(const char *prefix, mode_t mode, AbandonedFunc *clear_up);

/*
 * Clears up as above, and then makes a folder named `prefix` and six random characters. Sets `lock`
 * to the descriptor that holds its lock. Returns NULL and sets errno on failure.
 */
char *run_directory_create(const char *prefix, mode_t mode, AbandonedFunc *clear_up, int *lock);
