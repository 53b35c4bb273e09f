/* Tells whether the client of a daemon, such as Docker's, gives it work or only asks it something.
 */
#pragma once

#include "correlator/process/observation.h"

/* The sensor does not see the request, so this goes by the command line of a known client. */
bool daemon_request_only_reads(const Observation *seen);
