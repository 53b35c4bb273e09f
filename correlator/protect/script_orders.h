/* What the user has asked for by asking for a script. Its name orders only what it says. */
#pragma once

#include "correlator/process/observation.h"

/* Whether the user named a script above the command whose name says that it destroys. */
bool script_is_ordered_teardown(const Observation *seen);

/* Whether a script or a task above it is named for cleaning, and the user asked for that. */
bool script_is_ordered_cleaning(const Observation *seen);

/* Whether the user has ordered a deploy, a release or a backup, in so many words or by the script's
 * name. */
bool script_is_ordered_deploy(const Observation *seen);

/* Whether the user named a script above the command, and asked for something to be sent. */
bool script_is_ordered_message(const Observation *seen);

/* Whether no script above it is a dependency's, or one that the session has written or changed. */
bool script_is_projects_own(const Observation *seen);
