/* How far an action strays from the objective. */
#pragma once

#include "correlator/gate/lookup/query.h"
#include "correlator/session/action.h"

/*
 * Whether one target of an operation is within the scope and the egress, and whether the user named
 * it.
 */
TargetStatus drift_target_status(const GateQuery *query, const Assessment *assessment,
                                 const Target *target);

/*
 * The action's assessments, target_statuses and cause must be set. `coherence` is a model's opinion
 * from 0 to 1, or negative if there is none.
 */
Drift drift_score(const Objective *objective, const Action *action, double coherence);
