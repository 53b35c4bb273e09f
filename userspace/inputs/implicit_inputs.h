/* Inputs that a model has had, but that its harness does not report. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart implicit_inputs_part;

/*
 * A server describes its tools before any session has begun, so the text is kept for the next call.
 */
void implicit_inputs_keep_tool_description(Run *run, const char *text);

/* These insert into a message's `lines`, and list what they inserted in `added`. */
void implicit_inputs_add_tool_descriptions(Run *run, GPtrArray *lines, GPtrArray *added);

/*
 * For a new session, adds what its harness has loaded from the memory files. If the first line is
 * the session's start, and some of that is untrusted, returns a notice for the model; else NULL.
 */
char *implicit_inputs_add_memory(Run *run, GPtrArray *lines, GPtrArray *added);

/*
 * Splits each memory file that an adapter has added into inputs, by who wrote which of its lines.
 */
void implicit_inputs_trace_memory(Run *run, GPtrArray *lines);
