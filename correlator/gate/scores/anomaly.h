/* Scores actions against their agent's baseline, one by one and over a sliding window. */
#pragma once

#include "correlator/session/session.h"

/* Scores an action whose operations have been assessed, and adds it to its session's activity. */
AnomalyScore anomaly_score(const Action *action);

/*
 * Takes a program or a peer that the kernel saw. If the baseline does not have it, it counts
 * towards the score of the session's next action.
 */
void anomaly_note_feature(const Session *session, const char *family, const char *value);
