#include "userspace/watch/worker_context.h"

#include "correlator/base/log.h"

#define LOCKED(worker)                                                                             \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&(worker)->lock)

Policy *worker_context_policy(WorkerContext *self)
{
    LOCKED(self);
    return policy_ref(self->policy);
}

void worker_context_set_policy(WorkerContext *self, Policy *policy)
{
    LOCKED(self);
    policy_unref(self->policy);
    self->policy = policy_ref(policy);
    alert_queues_set_policy(self->alerts, policy);
}

bool worker_context_commit(WorkerContext *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool committed = store_commit(self->store, &failure);

    LOCKED(self);
    if (!committed && !self->store_failing)
        log_message("%s", failure->message);
    self->store_failing = !committed;
    if (!committed)
        g_propagate_error(error, g_steal_pointer(&failure));
    return committed;
}

bool worker_context_store_is_failing(WorkerContext *self)
{
    LOCKED(self);
    return self->store_failing;
}

void worker_context_wake(WorkerContext *self)
{
    g_source_set_ready_time(self->ticker, 0);
}

void worker_context_count_latency(WorkerContext *self, Micros taken)
{
    int bucket = 0;
    for (Micros bound = 100; bucket < LATENCY_BUCKETS - 1 && taken > bound; bound *= 10)
        bucket++;

    LOCKED(self);
    self->latencies.counts[bucket]++;
    self->latencies.sum += taken;
}

Latencies worker_context_latencies(WorkerContext *self)
{
    LOCKED(self);
    return self->latencies;
}
