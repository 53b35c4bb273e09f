/* Which of the user's uncommitted work a command of git's would throw away, where that work is
 * known. */
#pragma once

#include "correlator/call/programs/families.h"

/* Adds an operation for what it discards, and returns whether it did. */
bool git_discards_read(Invocation *self, Row row);
