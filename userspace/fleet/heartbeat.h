/* What a host tells its fleet of itself: whether it is guarded, and how. */
#pragma once

#include "correlator/base/json.h"

typedef enum { DAEMON_IS_UP, DAEMON_IS_DOWN, DAEMON_IS_STUCK, DAEMON_IS_FAILING } DaemonHealth;

/* Its texts belong to the message that it was read from. */
typedef struct {
    const char *host, *version;
    Micros time;
    gint64 refused;   /* how many of its records the cluster has not taken */
    const char *head; /* of its audit trail */
    Json *open;     /* the sessions that have a gap and have not ended, for fleet_session_read() */
    Micros unheard; /* when a call last ran unrecorded, with the daemon down; or 0 */
    bool is_transient; /* it is not meant to stay, as a CI runner is not */

    /* An earlier release sends none of the rest, and `daemon` is then -1. */
    DaemonHealth daemon;
    const char *mode, *backend, *policy; /* of a daemon that answers */
    Json *harnesses; /* each that is installed or hooked → "hooked", "observed" or "unhooked" */
} Heartbeat;

extern const char *const daemon_health_names[];

Heartbeat heartbeat_read(Json *message);

/* Lists what heartbeat_describe_host() looks at: see file_broker.h. */
void heartbeat_prepare(void);

/* A message with all that the daemon and the harnesses' settings tell. */
Json *heartbeat_describe_host(void);
