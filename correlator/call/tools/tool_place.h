/* Finds where a tool takes effect and on what kind of thing, from its name and its arguments. */
#pragma once

#include "correlator/call/parsed_call.h"

/* Describes the operations that no shell command holds. `arguments` is an array of Argument. */
void tool_locate_operations(ParsedCall *call, const CallContext *context,
                            const GPtrArray *arguments);
