/* The kinds of thing that operations act on, and which of those things the session created. */
#pragma once

#include "correlator/call/parsed_call.h"

/* A lower-case word as a singular noun in full: "policy" for policies, "namespace" for ns. */
char *object_noun(const Policy *policy, const char *word);

/* The last word of a name or a path that [objects] lists, as a noun; or NULL. */
char *object_named_in(const Policy *policy, const char *name);

/*
 * Notes the targets of an operation that creates them. Of any other operation, marks as made the
 * targets that the session created at the same place.
 */
void objects_follow(ParsedCall *call, const CallContext *context, const Operation *operation);

/* Takes back the claims of a call that has failed, because what it would create may have existed.
 */
void objects_forget_created(CallNotes *notes, const ParsedCall *call);
