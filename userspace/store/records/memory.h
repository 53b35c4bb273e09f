/* A proposal for an agent's memory as it is stored: see memory_proposal_describe(). */
#pragma once

#include "correlator/base/json.h"

/* A view of an entry, which must outlive it. */
typedef struct {
    const char *id, *text;
    Micros time;
    const char *provenance, *trust;
    const char *reason; /* why it was denied; NULL if it was not */
    const char *path;   /* of the memory file that it is a line of, or NULL */
    const char *agent, *session, *action, *origin, *channel, *justification;
    const char *trusted_at, *revoked_at; /* at most one is set, by `memory trust` or `revoke` */
    const char *wrapped; /* the text as an agent gets it; only in a reply to `load` */
} StoredMemory;

StoredMemory stored_memory_read(Json *entry);
