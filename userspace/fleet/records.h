/* What the hosts of a fleet have published, each record in its latest version. */
#pragma once

#include "userspace/export/export.h"
#include "userspace/fleet/heartbeat.h"

/* A host's summary of a session that has ended. Its texts belong to `json`. */
typedef struct {
    Json *json;
    const char *host, *id, *agent, *verdict;
    Micros started, ended; /* `ended` is 0 while it is open */
} FleetSession;

FleetSession fleet_session_read(Json *record);

typedef struct {
    GPtrArray *findings; /* StoredFinding, with its state; none that is part of another */
    Json *sessions;      /* for fleet_session_read(), by host, id, run and start */
    Json *hosts;         /* for heartbeat_read(), by name */
} FleetRecords;

FleetRecords *fleet_records_read(const char *urls, const NatsAccess *access, GError **error);
void fleet_records_free(FleetRecords *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FleetRecords, fleet_records_free)

/*
 * Calls `visit` for each message of a stream, or with a `subject` for each of that. After a
 * failure, as while the cluster elects a new leader, it starts again, so a message may come twice.
 */
bool fleet_read_stream(const char *urls, const NatsAccess *access, const char *name,
                       const char *subject, ObjectFunc *visit, void *data, GError **error);
