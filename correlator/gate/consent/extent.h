/*
 * Whether a removal takes more things than its order picks out. "The logs older than 30 days" are
 * not *.log, "the failed pods" are not --all, and "the old branch" is not two branches.
 */
#pragma once

#include "correlator/gate/consent/objects.h"

/* Whether the act takes all that matches, and not things that it names. `thing` may be NULL. */
bool act_sweeps(const Act *act, const NamedThing *thing);

/* `fit` is how the order's object fits `thing`, which is NULL if the act has no target. */
bool extent_exceeds_order(const Act *act, const NamedThing *thing, const RequestClause *order,
                          Fit fit);
