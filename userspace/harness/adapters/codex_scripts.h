/*
 * Codex's code mode in a transcript. The model sends a script in JavaScript, which can do nothing
 * but call tools. So the script is no action, and each call that it made is one.
 */
#pragma once

#include "userspace/harness/transcript.h"

/* How the id starts of a line with what a script printed beyond its calls' results. */
#define SCRIPT_OUTPUT_ID "script."

/* Each returns false, and does nothing, if the item is not about a script. */
bool codex_scripts_read_call(TranscriptState *state, Json *item);
bool codex_scripts_read_output(TranscriptState *state, Json *item);

/* Reads the item of an item_completed record. Those of direct calls are ignored. */
void codex_scripts_read_nested_call(TranscriptState *state, Json *item);
