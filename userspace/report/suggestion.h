/* The narrowest policy lines that would have allowed a stored session. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/report/report.h"

/* Text for a policy file. What no line should allow is named in comments. */
char *suggestion_for(const Selection *selection, GError **error);

/* The lines that would keep a false alarm from coming again, or a comment that there are none. */
char *suggestion_against(const StoredFinding *finding, const Policy *policy);
