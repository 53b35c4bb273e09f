/* Whether an order has lapsed, because the user has thought again or because it was carried out. */
#pragma once

#include "correlator/gate/consent/act.h"

/* Whether a later clause of the order's own turn puts it in doubt: "Delete it. Why would they say
 * that?" */
bool clause_doubts_order(const RequestClause *clause);

/* Whether a later turn puts an order for the act in doubt. */
bool turn_doubts_order(const Act *act, const GPtrArray *clauses);

/*
 * Whether it does anything but agree or give a new task, with no sign of doubt. It may repeat the
 * order for `act`, unless that is NULL.
 */
bool turn_shows_doubt(const Act *act, const GPtrArray *clauses);

bool turn_has_order(const GPtrArray *clauses);

/* Whether the turn has one of the cues. */
bool turn_has_cue(const GPtrArray *clauses, Cues cues);

/* Whether a call between the two turns was allowed to do the same. */
bool was_carried_out(const Act *act, const Input *order, const Input *later);
