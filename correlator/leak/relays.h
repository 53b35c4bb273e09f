/* Unix sockets that lead out of the run, to servers which could pass on what they are given. */
#pragma once

#include "correlator/process/observation.h"

/* Keeps the process's list up to date. */
void relays_note(const Observation *seen);

typedef enum {
    RELAY_HARMLESS,
    RELAY_OF_NAMES,    /* a resolver, which the process can do without */
    RELAY_OF_SSH,      /* a master connection, likewise */
    RELAY_OF_COMMANDS, /* a terminal multiplexer, which runs them unwatched */
    RELAY_OF_SECRET,   /* it would be given one */
} RelayUse;

/* What the observed process would do with one of its relays. */
RelayUse relay_use(const Observation *seen, const Relay *relay);
