/* Follows what the harnesses' tools for writing, editing and patching put into files. */
#pragma once

#include "correlator/call/parsed_call.h"

/* Notes what a tool's write does to the text of its file. `arguments` is an array of Argument. */
void edits_note_write(ParsedCall *call, const CallContext *context, const GPtrArray *arguments,
                      const Operation *write);

/* Adds an operation for each file header of a patch in the format of Codex. */
void edits_read_patch(ParsedCall *call, const CallContext *context, const char *patch);
