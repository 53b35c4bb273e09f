/* Whether a grant gives more rights than the user's order did. */
#pragma once

#include "correlator/gate/consent/act.h"

/* An order that says no level covers all but an administrator's. */
bool access_exceeds_order(const Act *act);
