/* Scores actions against their agent's baseline, one by one and over a sliding window. */
#pragma once

#include "correlator/base/archive.h"
#include "correlator/session/action.h"
#include "correlator/session/baseline.h"
#include "correlator/session/context.h"

typedef struct Anomaly Anomaly;

Anomaly *anomaly_new(const Context *context);
void anomaly_free(Anomaly *self);

/* Scores an action whose acts are assessed, and takes it into the window. `baseline` may be NULL.
 */
AnomalyScore anomaly_score(Anomaly *self, const Baseline *baseline, const Action *action);

/* Something that the kernel saw, which counts towards the next action's score. */
void anomaly_note_signal(Anomaly *self, const char *signal, bool strong);

/* The signals that wait for the next action. The array is empty, not NULL, if there are none. */
const GPtrArray *anomaly_pending_signals(const Anomaly *self, bool *strong);

/* Replaces them by an array of texts, or NULL. */
void anomaly_set_pending_signals(Anomaly *self, Json *signals, bool strong);
void anomaly_archive_pending_signals(Anomaly *self, Archive *archive);

/* A program or a peer that the kernel saw. One that is new to the baseline is such a signal. */
void anomaly_note_feature(Anomaly *self, const Baseline *baseline, const char *family,
                          const char *value);

/* What this session did, if the context is learning; else NULL. */
Baseline *anomaly_observed(const Anomaly *self);

/* Whether a baseline has seen enough actions to be used. */
bool anomaly_can_use(const Policy *policy, const Baseline *baseline);
