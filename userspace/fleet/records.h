/* What the hosts of a fleet have published, each record in its latest version. */
#pragma once

#include "userspace/export/export.h"

typedef struct {
    Json *findings; /* by host and id, with their state; none that is part of another */
    Json *sessions; /* by host, id and run */
    Json *hosts;    /* the heartbeats, by name */
    Json *triage;   /* by the finding's host and id: an array of the decisions made on the fleet */
} FleetRecords;

FleetRecords *fleet_records_read(const char *urls, const NatsAccess *access, GError **error);
void fleet_records_free(FleetRecords *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FleetRecords, fleet_records_free)

/* Calls `visit` for each message of a stream. It waits out a change of leaders, so some may come
 * twice. */
bool fleet_read_stream(const char *urls, const NatsAccess *access, const char *name,
                       ObjectFunc *visit, void *data, GError **error);
