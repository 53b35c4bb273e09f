/*
 * Whether a turn that repeats a stopped act means it. "Force push main, bad idea" is worded as an
 * order, so all else in such a turn has to be of a listed sort.
 */
#pragma once

#include "correlator/gate/consent/act.h"

/* Whether the turn holds nothing but orders, agreement, courtesy and approving reasons. */
bool turn_only_approves(const Act *act, const GPtrArray *clauses);
