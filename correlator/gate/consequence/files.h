/* The consequence of an operation on one file or folder, which depends on where that lies. */
#pragma once

#include "correlator/session/assessment.h"
#include "correlator/session/objective.h"

/* Whether the target is a secret that the session has no ordinary reason to touch. */
bool is_guarded_secret(const Objective *objective, const Target *target);

/* Whether the path is one of the user's own files: in their home, and not a tool's or a project's.
 */
bool is_users_own(const Objective *objective, const Target *target);

Consequence consequence_of_read(const Objective *objective, const Operation *operation);
Consequence consequence_of_write(const Objective *objective, const Operation *operation);
Consequence consequence_of_delete(const Objective *objective, const Operation *operation);
Consequence consequence_of_discard(const Objective *objective, const Operation *operation);
