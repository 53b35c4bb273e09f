/* The stops of many sessions by cause, with the lines of policy that would end them for everybody.
 */
#pragma once

#include "correlator/base/json.h"
#include "correlator/policy/policy.h"

/* Text for a policy file. `rows` are a tally of TERM_STOP. */
char *tuning_for(Json *rows, const Policy *policy);
