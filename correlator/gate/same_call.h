/* Whether a call is the one that an earlier stop asked about. */
#pragma once

#include "correlator/session/action.h"

/* Sets the action's digests, by which it is compared with others. */
void same_call_prepare(Action *action, const LogEvent *event);

/*
 * Whether an earlier stop was of the same call, and showed all that it would do now. The same line
 * may come to do more, if it runs a script that has been rewritten meanwhile.
 */
bool same_call(const Action *earlier, const Action *action);

/*
 * Likewise, but a line may have gained or lost a one-time code, or commands at its end that need no
 * approval, such as `&& git status`. Nothing may come before it, since `cd` or `source` would
 * change what the same words do.
 */
bool same_call_but_for_harmless_parts(const Action *earlier, const Action *action);

/* A shell line without what a retry may add to it, such as a one-time code. */
char *line_without_harmless_parts(const char *line);
