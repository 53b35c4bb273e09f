/* What all parts of the worker share. Any thread may use any of it. */
#pragma once

#include "correlator/text/lexicon.h"
#include "userspace/alert/queues.h"
#include "userspace/monitor/link.h"
#include "userspace/store/store.h"
#include "userspace/watch/inboxes.h"

#define LATENCY_BUCKETS 6

typedef struct {
    guint64 counts[LATENCY_BUCKETS]; /* of answers that took up to 100 µs, 1 ms and so on */
    Micros sum;
} Latencies;

typedef struct RunPart RunPart;

typedef struct {
    bool system_daemon;
    Store *store;
    MonitorLink monitor;
    guint32 monitor_pid;
    SensorReader *sensor;
    Inboxes *inboxes;
    Scheduler *scheduler;
    const Lexicon *lexicon;
    const GPtrArray *guarded;        /* the paths that no agent may change */
    const RunPart *const *run_parts; /* NULL-terminated; see run.h */
    AlertQueues *alerts;
    GSource *ticker; /* see worker_context_wake() */

    GMutex lock; /* for the rest, which only the functions below touch */
    Policy *policy;
    bool store_failing;
    Latencies latencies;
} WorkerContext;

/* Returns a reference to the policy in force. */
Policy *worker_context_policy(WorkerContext *self);
void worker_context_set_policy(WorkerContext *self, Policy *policy);

/* Commits the store. A failure is also logged, but only once until a commit succeeds again. */
bool worker_context_commit(WorkerContext *self, GError **error);
bool worker_context_store_is_failing(WorkerContext *self);

/* Starts the ticker, which stops while there is nothing to do. */
void worker_context_wake(WorkerContext *self);

void worker_context_count_latency(WorkerContext *self, Micros taken);
Latencies worker_context_latencies(WorkerContext *self);
