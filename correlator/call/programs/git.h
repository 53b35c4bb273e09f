/* What the table can't say of git: where a remote leads, and which settings run programs. */
#pragma once

#include "correlator/call/programs/invocation.h"

/* Reads the row too. */
void git_read(Invocation *self, Row row);

/* The setting, if the command is `git config` and sets one that names a program; else NULL. */
const char *git_setting_that_runs(const CommandLine *line);
