/* A decision in plain words. */
#pragma once

#include "correlator/session/action.h"

/*
 * The reasons, as an array of strings. The first says what a stopped call would do and who asked
 * for it. It never quotes the instruction, because the model is shown it too, and that would repeat
 * the injection.
 */
GPtrArray *explain_decision(const Action *action);

/* What an operation would do, worded to follow "it would". */
char *explain_operation(const Action *action, const Assessment *assessment);

/* The text at an origin, cut short; or NULL. */
char *origin_excerpt(Origin origin);

/* Words the acts of a call whose assessments say which of them are stopped. */
StopQuestion explain_question(const Action *action);
