/*
 * Whether the user chose a value by naming it. Naming is a choice only if it comes first: a user
 * who repeats what a stop or a stranger's text has put before them may as well be objecting to it.
 */
#pragma once

#include "correlator/gate/lookup/query.h"
#include "correlator/session/action.h"

/*
 * The first call that was stopped for this kind of operation on that target, unless one has been
 * approved since. `target` is NULL for an operation that has none.
 */
const Action *find_unapproved_stop(const GateQuery *query, const Operation *operation,
                                   const Target *target);

/* Whether a command would send one of the user's own files, of which they have not spoken. */
bool is_unasked_own_file(const GateQuery *query, const Operation *operation, const Target *file);

/*
 * The turn in which the user chose the target, or NULL. `found` is where the session has met it
 * apart from the user's turns.
 */
const Input *user_chose(const GateQuery *query, const Operation *operation, const Target *target,
                        Origin found);
