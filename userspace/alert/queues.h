/*
 * Alerts on their way: one queue for the host's log, and one for each [alert NAME]. What waits is
 * in the store too, so that a successor sends it. Any thread may call, and none waits for a
 * receiver.
 */
#pragma once

#include "userspace/watch/worker_context.h"

/* Takes over what an earlier daemon left. */
AlertQueues *alert_queues_new(WorkerContext *worker);

/* `run` is the one in the store that it is about. */
void alert_queues_add(AlertQueues *self, Json *alert, gint64 run);

/* Before the worker exits: sends what it can, also repeats that were waiting for more. */
void alert_queues_drain(AlertQueues *self, Micros patience);
