/* Inputs that a model has had, but that its harness does not report. */
#pragma once

#include "userspace/watch/run.h"

/* A server describes its tools before any session has begun, so that waits for the next call. */
void implicit_inputs_keep_tool_description(Run *run, const char *text);

/* These insert into a message's `lines`, and list what they inserted in `added`. */
void implicit_inputs_add_tool_descriptions(Run *run, GPtrArray *lines, GPtrArray *added);

/* A new session begins with what its harness has loaded from the memory files. */
void implicit_inputs_add_memory(Run *run, GPtrArray *lines, GPtrArray *added);

/* Puts what is known of each line's writer into the memory files that an adapter has added. */
void implicit_inputs_trace_memory(Run *run, GPtrArray *lines);
