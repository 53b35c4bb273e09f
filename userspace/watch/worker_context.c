#include "userspace/watch/worker_context.h"

#include "correlator/base/log.h"

#define LOCKED(services)                                                                           \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&(services)->lock)

Policy *services_policy(Services *self)
{
    LOCKED(self);
    return policy_ref(self->policy);
}

void services_set_policy(Services *self, Policy *policy)
{
    LOCKED(self);
    policy_unref(self->policy);
    self->policy = policy_ref(policy);
}

bool services_commit(Services *self, GError **error)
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

bool services_store_is_failing(Services *self)
{
    LOCKED(self);
    return self->store_failing;
}

void services_wake(Services *self)
{
    g_source_set_ready_time(self->ticker, 0);
}

void services_count_latency(Services *self, Micros taken)
{
    int bucket = 0;
    for (Micros bound = 100; bucket < LATENCY_BUCKETS - 1 && taken > bound; bound *= 10)
        bucket++;

    LOCKED(self);
    self->latencies.counts[bucket]++;
    self->latencies.sum += taken;
}

Latencies services_latencies(Services *self)
{
    LOCKED(self);
    return self->latencies;
}
