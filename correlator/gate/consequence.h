/* How much harm an act can do, whoever asked for it. */
#pragma once

#include "correlator/gate/assessment.h"
#include "correlator/gate/objective.h"

Consequence consequence_of(const Objective *objective, const Act *act);
