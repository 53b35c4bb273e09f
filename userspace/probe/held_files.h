/*
 * Input files that a command opens while it is still root, and reads after it has dropped
 * privilege. Code that reads an input asks here, and so need not know whether the file is held.
 */
#pragma once

#include "correlator/base/base.h"

/* Opens the file now and keeps it open. A failure is reported later, by held_file_open(). */
void held_file_add(const char *path);

/*
 * Returns a new descriptor for reading the file from its start, or -1 with errno set. The
 * descriptors of one held file share their position, so use one at a time.
 */
int held_file_open(const char *path);

bool held_file_is_regular(const char *path);
