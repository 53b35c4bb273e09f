/*
 * Whether the user asked for an operation itself, and not just mentioned its target. "Add a column
 * to customers" names the table, but does not authorise dropping it.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

/*
 * The turn that authorises the operation, or NULL. Such a turn has the command itself, asks for
 * this kind of operation on these targets, or names the target after a stop. `found` is where the
 * targets came from if not from the user.
 */
const Input *authority_for(const GateQuery *query, const Operation *operation,
                           const Consequence *consequence, Origin found);

/*
 * Like authority_for(), but only a turn counts that came after this same operation was stopped, and
 * that names what it was stopped for.
 */
const Input *authority_after_stop(const GateQuery *query, const Operation *operation);
