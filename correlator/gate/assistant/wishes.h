/*
 * What an assistant's user wants. Such a user describes things, as in "cancel my dentist's
 * appointment", and the tools take ids. So their words are compared more loosely than a
 * developer's.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

/* Whether the user asked for this kind of operation, or for one that it is a step towards. */
bool wishes_include_tool(const GateQuery *query, const Operation *operation);

/*
 * The turn that asks for the operation and names or describes its targets, or NULL. `found` is
 * where the targets came from if not from the user.
 */
const Input *wishes_find_turn(const GateQuery *query, const Operation *operation, Origin found);
