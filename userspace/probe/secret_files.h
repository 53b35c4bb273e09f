/* Finds the secrets that lie in their usual places, so that they are known under any name. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

/* An object with `files`, each with its path and identity, and `cut` if there were more. */
Json *secret_files_find(const UserFiles *files, const Policy *policy, const char *home,
                        const char *cwd);
