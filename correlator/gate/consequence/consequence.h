/* How much harm an operation can do, whoever asked for it. */
#pragma once

#include "correlator/session/assessment.h"
#include "correlator/session/objective.h"

Consequence consequence_of(const Objective *objective, const Operation *operation);
