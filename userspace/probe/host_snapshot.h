/* How things stand when a run begins, read before its agent can change any of it. */
#pragma once

#include "userspace/probe/account.h"
#include "userspace/probe/user_files.h"

/* A HostSnapshot as an object: the user and workspace, git remotes, proxies, mirrors, resolvers. */
Json *host_snapshot_take(const UserFiles *files, const Account *account, const char *cwd,
                         char **environment);

/* Adds the members of a HostSnapshot that tell of the project in `cwd` and of its own places. */
void host_snapshot_put_project(Json *snapshot, const UserFiles *files, const char *home,
                               const char *cwd);
