/*
 * Reads what the table of programs can't express about git: where a remote leads, and which
 * settings run programs.
 */
#pragma once

#include "correlator/call/programs/invocation.h"

/* Adds the operations of a git command, including those of its `row` in the table. */
void git_read(Invocation *self, Row row);

/* The setting, if the command is `git config` and sets one that names a program; else NULL. */
const char *git_setting_that_runs(const CommandLine *line);
