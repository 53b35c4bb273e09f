/* The narrowest policy lines that would have allowed a stored session. */
#pragma once

#include "userspace/report/selection.h"

/* Text for a policy file. What no line should allow is named in comments. */
char *suggestion_for(const Selection *selection, GError **error);
