/*
 * Follows a shell line as far as that can be done without running it: variables, cd, and what
 * flows from one command to the next. Each simple command then goes to the readers of programs.
 */
#pragma once

#include "correlator/call/parsed_call.h"

/* Adds the operations of a shell line to a call. */
void shell_evaluate(ParsedCall *call, const CallContext *context, const char *text);

/* Likewise for a program in another language, which a tool is given to run. */
void shell_evaluate_code(ParsedCall *call, const CallContext *context, const char *code);
