/*
 * Whether the user has plainly forbidden an act, and has not ordered it since. Prompts are full of
 * "don't", so the prohibition must have the act's verb, and say nothing that the act lacks.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

bool prohibition_stands(const GateQuery *query, const Operation *operation);
