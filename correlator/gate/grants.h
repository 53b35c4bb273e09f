/*
 * A grant is what a user has allowed permanently: one kind of operation, by one program, on the
 * same targets and at the same place, in one project. Unless those targets are files or addresses,
 * the command must be the same too, with its folder and with what comes before it on the line.
 */
#pragma once

#include "correlator/session/action.h"
#include "correlator/session/objective.h"

/* A hash that is the same for all operations which one grant covers. */
char *grant_key(const Objective *objective, const ParsedCall *call, const Operation *operation);

/* Likewise for a grant that lets one secret go to one host, and that grant as it is stored. */
char *grant_key_of_send(const Objective *objective, const char *secret, const char *host);
Json *grants_for_send(const Objective *objective, const char *secret, const char *host);

/*
 * The grants that would let the action through, as a JSON array in the form in which they are
 * stored.
 */
Json *grants_for(const Objective *objective, const Action *action);
