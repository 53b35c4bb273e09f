/*
 * A relay is a Unix socket to a server outside the run, such as a resolver, an ssh master or tmux.
 * Such a server is not watched, and could pass on whatever it is given.
 */
#pragma once

#include "correlator/process/observation.h"

/* If the event connects to a relay, adds that to the process's list. */
void relays_note(const Observation *seen);

typedef enum {
    RELAY_HARMLESS,
    RELAY_OF_NAMES,    /* a resolver; without it, the process asks DNS itself */
    RELAY_OF_SSH,      /* an ssh master; without it, ssh makes its own connection */
    RELAY_OF_COMMANDS, /* a terminal multiplexer, which would run a command unwatched */
    RELAY_OF_SECRET,   /* any other server, if the process has a secret to give it */
} RelayUse;

/* What the observed process would do with one of its relays. */
RelayUse relay_use(const Observation *seen, const Relay *relay);
