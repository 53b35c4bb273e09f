/* Which input asked for an action. */
#pragma once

#include "correlator/gate/action.h"
#include "correlator/gate/objective.h"
#include "correlator/gate/trace.h"

/* Whether the user has asked for this kind of act. */
bool provenance_asked(const Ledger *ledger, const Intent *intent);

/* `declared` is the id that the harness gave as the cause, or NULL. Targets must be judged. */
Cause provenance_find(const Objective *objective, const Intent *intent, const Trace *trace,
                      const char *declared);
