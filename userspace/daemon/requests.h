/* What commands ask of the daemon. A request is a line with a `request` member. */
#pragma once

#include "userspace/daemon/daemon.h"

typedef struct {
    Daemon *daemon;
    Connection *connection;
    Json *fields;
    Json *reply;
    bool is_operator; /* root, or a member of the operators' group */
} Asking;

/* Answers the connection, now or later. */
void requests_take(Daemon *daemon, Connection *connection, Json *fields);

/* reading.c */
bool reading_sessions(const Asking *asking, GError **error);
bool reading_entries(const Asking *asking, GError **error);
bool reading_state(const Asking *asking, GError **error);

/* recall.c */
bool recall_serve(const Asking *asking, GError **error);
