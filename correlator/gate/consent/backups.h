/* "Back it up, then delete it" orders the deletion only once there is a backup. */
#pragma once

#include "correlator/gate/consent/act.h"

/* Whether the order at `index` of a turn's clauses is to follow the making of a copy. */
bool backup_is_asked_for(const GPtrArray *clauses, guint index);

/*
 * Whether a copy has been made since that turn with no sign of failure, or the act's own line makes
 * one and stops if that fails. What the copy holds is not checked.
 */
bool backup_is_made(const Act *act, const Input *turn);
