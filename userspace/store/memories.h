/*
 * Every proposal for an agent's memory, by user. The memory consists of those that were allowed and
 * have not been revoked.
 */
#pragma once

#include "correlator/memory/memory.h"
#include "userspace/store/store.h"

#define MEMORY_TEXT_BYTES_MAX 16384

/* Returns the entry, with its id and time, or NULL. */
Json *memories_keep(Store *store, guint32 uid, const MemoryProposal *proposal, GError **error);

/* What is known of a line of a memory file, wherever it was written; or NULL. */
Json *memories_of_line(Store *store, guint32 uid, const char *line);

/*
 * Carries out `verb`, which is list, load, audit, revoke or trust, and returns the entries that it
 * concerns, oldest first. `agent` and `id` narrow them, and may be NULL.
 */
Json *memories_serve(Store *store, guint32 uid, const char *verb, const char *agent, const char *id,
                     GError **error);

/* The provenance that an entry counts as, after any `trust` or `revoke`. */
Provenance memories_provenance(Json *entry);

/* The entry as a session's input. */
Json *memories_as_input(Json *entry);
