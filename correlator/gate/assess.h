/* Assesses one operation: what it would do, who chose its targets, and whether the user asked for
 * it. */
#pragma once

#include "correlator/gate/lookup/query.h"

Assessment assess_operation(const GateQuery *query, const Operation *operation);
