/* The second stage of the gate: where the targets of each operation came from. */
#pragma once

#include "correlator/gate/lookup/query.h"

/*
 * Gives the operation's consequence and origin. Rules and grants are left for the caller to fill
 * in.
 */
Assessment origin_assess(const GateQuery *query, const Operation *operation);
