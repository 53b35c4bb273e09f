/* A decision in plain words. */
#pragma once

#include "correlator/session/action.h"

/*
 * An array of strings. The first says what a stopped call would do and where that came from. It
 * does not quote the instruction, since it is shown to the model too.
 */
GPtrArray *explain_decision(const Action *action);

/* What an act would do, to follow "it would". */
char *explain_operation(const Action *action, const Assessment *assessment);

/* The text at an origin, cut short; or NULL. */
char *origin_excerpt(Origin origin);
