/*
 * The readers for families of programs. A reader that returns a bool returns false, and does
 * nothing, if the program is not of its family.
 */
#pragma once

#include "correlator/call/programs/invocation.h"

/* files.c: cp, rm, find, sed, tar and their like. */
bool files_read(Invocation *self);

/* Copies the operands from `first` on to the last of them. Any may be remote. */
void files_read_copy(Invocation *self, guint first);

/* network.c: curl, ssh, nc, dig and their like. */
bool network_read(Invocation *self);

/* interpreters.c: shells, interpreters, eval and trap. */
bool interpreters_read(Invocation *self);

/*
 * Adds the operation of running a file. If the session downloaded that file, it also adds one for
 * running outside code.
 */
void interpreters_run_file(Invocation *self, const char *path);

/* Adds an operation if the project whose tasks the command runs is one that was downloaded. */
void interpreters_run_project(Invocation *self);

/* code.c: the source of a program that the command holds, as in python -c. */
void code_read(Invocation *self, const char *code);

/* runners.c: the rows that install packages or run another command. */
void runners_read(Invocation *self, Row row);

/* Adds an operation for each option of a change that names code by its address. */
void runners_read_sources(Invocation *self, Row row);

/* table.c: whatever the table of programs has a row for. */
void table_read(Invocation *self, Row row);

/* Whether the command only says what it would do, or prints its help. */
bool table_is_dry_run(const Invocation *self);
