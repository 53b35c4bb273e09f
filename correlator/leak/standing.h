/* Whose code a process runs. That decides where it may send once it has loaded a project's secret.
 */
#pragma once

#include "correlator/process/observation.h"

typedef enum {
    STANDING_INSTALLED, /* a program of this machine, and nothing above it says more */
    STANDING_OWN,       /* the project's code or one of its standard commands, or under that */
    STANDING_FOREIGN,   /* any other code, or a script that untrusted text told the agent to run */
} Standing;

Standing standing_of(const Observation *seen);
