/* The hosts that a user and their project call their own. Each function appends to `hosts`. */
#pragma once

#include "userspace/probe/user_files.h"

/* The hosts and aliases in the user's ssh config and in the files that it includes. */
void own_hosts_add_from_ssh(const UserFiles *files, const char *home, GPtrArray *hosts);

/* Where the settings in `folder` say that the project is deployed or published. */
void own_hosts_add_from_project(const UserFiles *files, const char *folder, GPtrArray *hosts);
