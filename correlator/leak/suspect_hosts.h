/* The places to which nothing with a secret, and no install script, may send unless they are
 * expected. */
#pragma once

#include "correlator/process/observation.h"

/* What is wrong with the event's peer, such as "a drop site"; or NULL. */
const char *suspect_host_reason(const Observation *seen);

/* Whether it is this machine, or on one of its private networks. `host` may be a name. */
bool host_is_near(const Context *context, const char *host);
