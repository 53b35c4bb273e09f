/*
 * Judges a command that no row of the table fits, by the verb in its subcommand. [subcommands] and
 * [objects] of programs/words.policy have the words.
 */
#pragma once

#include "correlator/call/programs/invocation.h"

/* Whether a word has the shape of a subcommand or a task, and not of a path or a value. */
bool looks_like_subcommand(const char *word);

/* The row that the command would have. `row` is the table's: a task row, or none. */
Row subcommands_guess_row(const Invocation *self, Row row);

/* The operand at which a known command starts behind a program that only wraps it; or NULL. */
const Operand *subcommands_find_wrapped(const Invocation *self, Row row);

/* A row such as `** create` is wide. If the subcommand names an access, it is more than a change.
 */
Row subcommands_raise_change(const Invocation *self, Row row);
