/*
 * Alerts on their way: one queue for the host's log, and one for each [alert NAME]. What waits is
 * in the store too, so that a successor sends it. Any thread may call, and none waits for a
 * receiver.
 */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/loop/scheduler.h"
#include "userspace/monitor/link.h"
#include "userspace/store/store.h"

typedef struct AlertQueues AlertQueues;

/* Takes over the alerts that an earlier daemon left in the store. */
AlertQueues *alert_queues_new(Store *store, Scheduler *scheduler, MonitorLink monitor,
                              Policy *policy);

/* After a reload, which may have changed the receivers. */
void alert_queues_set_policy(AlertQueues *self, Policy *policy);

/* Queues the alert for each receiver whose level it reaches. `run` is its run's id in the store. */
void alert_queues_add(AlertQueues *self, Json *alert, gint64 run);

/* Before the worker exits: sends what it can, including repeats that are waiting to be folded. */
void alert_queues_drain(AlertQueues *self, Micros patience);
