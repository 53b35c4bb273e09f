/* What the outcome of a call means for its user. */
#pragma once

#include "userspace/store/records/decision.h"

bool call_outcome_is_stop(CallOutcome outcome);

/* What the user or an operator can do so that the call runs; NULL unless it is stopped. */
char *call_how_to_allow(const StoredDecision *decision);

/* The decision as a verb: allow, ask or block. */
const char *decision_in_words(DecisionKind kind);
