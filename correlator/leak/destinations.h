/*
 * Says where a secret may go. The refusal of a send and the `exfiltration` finding both rest on
 * this.
 */
#pragma once

#include "correlator/process/observation.h"

/* Whether the event is traffic that may take data out of the session's hands. */
bool destination_is_outside(const Observation *seen);

/* The name of the event's peer if that can be believed, else its address. */
const char *destination_of(const Observation *seen);

/*
 * Whether the step's secret, at the taint level that the process has it, may go to the event's
 * peer.
 */
bool destination_suits(const Observation *seen, const TaintStep *step);

/* Stands in the place of a secret's path, where an install script is refused or allowed. */
#define INSTALL_SCRIPT "an install script"

/* If the process is of an install script that may not send to the event's peer, why; else NULL. */
const char *destination_objection_to_install(const Observation *seen);

/* Whether the peer is the secret's own service: the cloud whose key it is. */
bool destination_is_home(const Observation *seen, const TaintStep *step);

/* Whether the objective expects the peer at all, as it does a remote or a mirror. */
bool destination_is_expected(const Observation *seen);

/*
 * The event's host name with `*` for the labels that may be smuggled data, as in "*.drop.example".
 * It is "*" alone if no label is safe, and NULL if the name can be stored as it is.
 */
char *destination_mask(const Observation *seen);

/* Whether the peer is a server in the user's ssh config, or one that the session works on. */
bool destination_is_users_server(const Observation *seen);
