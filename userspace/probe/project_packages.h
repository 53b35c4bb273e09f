/* The packages that a project depends on, and the programs that they have installed in it. */
#pragma once

#include "userspace/probe/user_files.h"

/* Appends the names of those in `folder`. */
void project_packages_add(const UserFiles *files, const char *folder, GPtrArray *names);
