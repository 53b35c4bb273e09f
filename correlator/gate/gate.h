/* Turns an action's cause and scores into one of three outcomes. */
#pragma once

#include "correlator/gate/action.h"

void gate_decide(const Policy *policy, Action *action);
