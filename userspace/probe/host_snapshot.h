/* How things stand when a run begins, read before its agent can change any of it. */
#pragma once

#include "userspace/probe/account.h"
#include "userspace/probe/user_files.h"

/* A HostSnapshot as an object: the user and workspace, git remotes, proxies, mirrors, resolvers. */
Json *host_snapshot_take(const UserFiles *files, const Account *account, const char *cwd,
                         char **environment);
