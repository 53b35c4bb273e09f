/* Whether a hook that is in a harness's settings would really be called. */
#pragma once

#include "userspace/harness/harness.h"

/* What is wrong with the hook of a harness that is set up, and the fix; or NULL. */
char *hook_find_fault(const Harness *harness);
