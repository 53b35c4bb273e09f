/* The files and sockets that a command's redirections read and write. */
#pragma once

#include "correlator/call/programs/expand.h"

/*
 * Adds the operations of the command's input redirections, or with `inwards` false of its output
 * ones. Returns whether it has any, apart from /dev/null.
 */
bool redirects_read(const Expander *expander, const ShellCommand *command, Invocation *call,
                    bool inwards);
