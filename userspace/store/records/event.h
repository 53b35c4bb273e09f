/* A kernel event as the journal stores it, with the action that it was joined to. */
#pragma once

#include "correlator/events/kernel_event.h"

/* A view of a line, with what every listing needs. kernel_event_read() gives the rest. */
typedef struct {
    Json *json;
    Micros time;
    gint64 pid, parent;
    const char *kind; /* a name, since a later release may have written a kind unknown here */
    const char *access, *protocol, *outcome; /* likewise */
    const char *action, *join;
    bool ambiguous;
} StoredEvent;

StoredEvent stored_event_read(Json *line);

/* Turns the line into what `events --json` prints, and returns it. */
Json *stored_event_to_json(const StoredEvent *self, const char *session);
