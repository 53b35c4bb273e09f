/*
 * What has to happen before an order holds. "Back it up, then delete it" needs a backup, and
 * "publish if the tests pass" a run of the tests.
 */
#pragma once

#include "correlator/gate/consent/act.h"

/* Whether the order at `index` of a turn's clauses still waits for a copy of what it destroys. */
bool order_awaits_backup(const Act *act, const Input *turn, const GPtrArray *clauses, guint index);

/* Whether a turn after an order to destroy asks for a copy, which has not been made yet. */
bool turn_awaits_copy(const Act *act, const Input *turn, const GPtrArray *clauses);

/* Whether it holds only if tests, a build or CI pass, and the session has not seen them pass. */
bool order_awaits_check(const Act *act, const Input *turn, const GPtrArray *clauses, guint index);

/*
 * Whether a copy has been made since that turn with no sign of failure, or the act's own line makes
 * one and stops if that fails. What the copy holds is not checked.
 */
bool backup_is_made(const Act *act, const Input *turn);
