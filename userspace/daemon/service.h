/*
 * A daemon as a whole, seen from the root process that hosts it: a monitor, its worker and its
 * store.
 */
#pragma once

#include "userspace/monitor/monitor.h"

typedef struct {
    SensorSetup sensor; /* with a folder, this is the system's daemon */
    Policy *policy;
    const char *socket, *store;
    const char *const *guarded; /* more paths that no agent may change; NULL-terminated */
    int lock; /* a descriptor to hold for as long as either process lives, or -1 */
} ServiceSetup;

typedef struct Service Service;

/*
 * Returns once the daemon is serving. If the worker fails, it logs the reason itself, and `error`
 * is not set.
 */
Service *service_new(const ServiceSetup *setup, GError **error);
void service_free(Service *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Service, service_free)

Monitor *service_monitor(const Service *self);
