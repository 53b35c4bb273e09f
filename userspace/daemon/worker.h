/* The worker: ties the sensor, the socket and the store together, with no privilege. */
#pragma once

#include "userspace/monitor/monitor.h"

typedef struct {
    bool system_daemon; /* it enrols whoever calls, and leaves open runs to a successor */
    const char *store_path;
    int store_fd;
    const GPtrArray *guarded; /* the paths that no agent may change */
} WorkerSetup;

/*
 * Opens the store, gives up root, and serves until the monitor says otherwise. Returns only if it
 * fails.
 */
void worker_serve(const WorkerStart *start, const WorkerSetup *setup, GError **error);
