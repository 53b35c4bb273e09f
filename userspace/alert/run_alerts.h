/*
 * Turns one run's findings and gaps into alerts. A finding is recorded again whenever its evidence
 * grows, but it is alerted only when it is new or has become graver.
 */
#pragma once

#include "userspace/alert/queues.h"
#include "userspace/record/recorder.h"

typedef struct RunAlerts RunAlerts;

RunAlerts *run_alerts_new(AlertQueues *queues);
void run_alerts_free(RunAlerts *self);

/* For the setup of the run's recorder. */
NotificationSink run_alerts_sink(RunAlerts *self);

/* For a run that is carried on after a restart: its stored findings have been alerted already. */
void run_alerts_recall(RunAlerts *self, Store *store, gint64 run);
