/*
 * The way of one call through the gate. Each stage reads what those before it found, and nothing
 * flows back:
 *
 *     call/tools/parse.c   what the call would do: its operations and their targets
 *     consequence.c        how much harm each operation can do
 *     origin.c             who chose its targets
 *     scores/drift.c       how far the call is from the objective
 *     scores/anomaly.c     how far it is from what the agent usually does
 *     decide.c             the decision
 *     explain.c            the decision in words
 */
#pragma once

#include "correlator/session/session.h"

/* Parses a call and adds it to the session, not yet decided. */
Action *pipeline_begin(Session *session, const LogEvent *event);

/* `memory` is the assessment of the worst line that it would add to a memory file, or NULL. */
void pipeline_decide(Action *action, const LogEvent *event, const Assessment *memory);

/*
 * Assesses a command that the kernel has seen, as if the session made that call now. The result has
 * no decision and is not added to the session. It takes over `call`; free it with action_free().
 */
Action *pipeline_assess_unseen(Session *session, ParsedCall *call);
