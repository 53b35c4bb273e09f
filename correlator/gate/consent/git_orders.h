/*
 * Orders that say what is to come of a git command, and not what it destroys on the way: "amend it
 * and push" takes a forced push, and "drop the last commit" a hard reset.
 */
#pragma once

#include "correlator/gate/consent/objects.h"

/* Whether the order can't be carried out without the act. `thing` may be NULL. */
bool git_order_implies(const Act *act, const NamedThing *thing, const RequestClause *order);

/* Whether the act reaches further than the order: to more commits, files or branches, or elsewhere.
 */
bool git_order_is_narrower(const Act *act, const RequestClause *order);
