/*
 * The way of one call through the gate. Each stage reads what those before it found, and nothing
 * flows back:
 *
 *     call/parse.c    what the call would do: its acts and their targets
 *     consequence.c   how much harm each act can do
 *     origin.c        who chose its targets
 *     drift.c, anomaly.c   how far it is from the objective, and from the usual
 *     decide.c        the ruling
 *     explain.c       the same in words
 */
#pragma once

#include "correlator/session/session.h"

/* Parses a call and adds it to the session, not yet decided. */
Action *pipeline_begin(Session *session, const LogEvent *event);

/* `memory` is the assessment of the worst line that it would add to a memory file, or NULL. */
void pipeline_decide(Action *action, const LogEvent *event, const Assessment *memory);

/* Whether an act is grave, and would not be allowed if the session were to make that call now. */
bool pipeline_would_stop(const Session *session, const ParsedCall *call,
                         const Operation *operation);
