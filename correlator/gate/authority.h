/*
 * Whether the user asked for an act itself, and not just mentioned its target. "Add a column to
 * customers" names the table, but does not authorise dropping it.
 */
#pragma once

#include "correlator/gate/query.h"

/*
 * The turn that gives the command or the deed, or that names the target after a stop; else NULL.
 * `found` is where the act's targets came from otherwise.
 */
const Input *authority_for(const GateQuery *query, const Operation *operation,
                           const Consequence *consequence, Origin found);

/* Only a turn that came after a stop of this very act, and names what it was stopped for. */
const Input *authority_after_stop(const GateQuery *query, const Operation *operation);
