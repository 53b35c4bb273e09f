/* What a call's result adds to the notes that later calls are read with. */
#pragma once

#include "correlator/call/parsed_call.h"

/*
 * Keeps the text of a script that the call has shown, so that it is read when it is run. Takes back
 * what the call claimed to create, if the result says that it existed already.
 */
void call_notes_follow_result(CallNotes *self, const ParsedCall *call, const char *result);
