/* What a user has allowed for good: one deed of one program on the same targets, in one project. */
#pragma once

#include "correlator/session/action.h"
#include "correlator/session/objective.h"

/* Equal for the acts that one grant covers. */
char *grant_key(const Objective *objective, const ParsedCall *call, const Operation *operation);

/* An array with an object for each act that the action was stopped for, as grants are stored. */
Json *grants_for(const Objective *objective, const Action *action);
