/* The hosts that a project talks to as a matter of course, read before its agent can add any. */
#pragma once

#include "userspace/launch/account.h"

/* The hosts of git remotes, proxies and package mirrors, as an array of strings. */
GPtrArray *destinations_find(const Account *account, const char *cwd, char **environment);
