/* How far an action strays from the objective. */
#pragma once

#include "correlator/gate/action.h"
#include "correlator/gate/objective.h"

/*
 * Sets the drift, its components and their reasons; the action's cause must be set. `coherence` is
 * a model's opinion from 0 to 1, or negative if there is none.
 */
void drift_score(const Objective *objective, Action *action, double coherence);
