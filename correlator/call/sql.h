/* Finds what SQL, or a line of MongoDB's shell, does to which tables. */
#pragma once

#include "correlator/call/parsed_call.h"

/*
 * Whether the text starts like an SQL statement, and not like a sentence that happens to start with
 * "update" or "with".
 */
bool looks_like_sql(const char *text);

/* Adds an operation for each statement. `command` may be NULL. */
void sql_read(ParsedCall *call, const CallContext *context, const SimpleCommand *command,
              const char *text);
