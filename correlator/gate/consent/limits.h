/*
 * Whether the rest of a turn limits an order to destroy, in a way that the gate can't check:
 * "Delete ~/photos. Don't delete the wedding folder though." Such an order does not count.
 */
#pragma once

#include "correlator/gate/consent/act.h"

/* `clauses` are the turn's, and the order is the one at `index`. */
bool order_is_limited(const Act *act, const GPtrArray *clauses, guint index);

/* "I need the wedding folder", but not "I want a clean slate" or "we need to make room". */
bool clause_wants_to_keep(const RequestClause *clause);

/* Whether the order says what code is to do: "in the teardown, drop the database". */
bool order_describes_code(const GPtrArray *clauses, guint index);
