/* Finds the folders that say what they are, as an environment does with its pyvenv.cfg. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

/*
 * Adds `known` to what project_folders_find() has found: an array of objects with a `path`, a
 * `kind` of FolderKind, and `since`, the time at which the file that says so was last changed or
 * moved.
 *
 * For the home folder these are the folders near its top, and those that its links lead to. For
 * another path they are those that it lies in, those beside its project, and the projects that its
 * own project's build files name.
 */
void known_folders_add(Json *found, const UserFiles *files, const char *home, const Policy *policy);
