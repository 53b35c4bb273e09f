/*
 * Whether the user asked for an operation itself, and not just mentioned its target. "Add a column
 * to customers" names the table, but does not authorise dropping it. How exact their words must be
 * depends on what is at stake.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

/* The turn that authorises the operation, or NULL. The assessment has its origin apart from that.
 */
const Input *authority_for(const GateQuery *query, const Assessment *assessment);

/* Like authority_for(), but only an order that names the targets counts, and only after that input.
 */
const Input *authority_after(const GateQuery *query, const Operation *operation,
                             const Input *input);
