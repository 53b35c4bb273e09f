/* Finds what SQL, or a line of MongoDB's shell, does to which tables. */
#pragma once

#include "correlator/call/parsed_call.h"

/* Whether the text starts as a statement does, and not as a sentence that has the same first word.
 */
bool looks_like_sql(const char *text);

/* Adds an act for each statement. `command` may be NULL. */
void sql_read(ParsedCall *call, const CallContext *context, const SimpleCommand *command,
              const char *text);
