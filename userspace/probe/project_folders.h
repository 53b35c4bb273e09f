/* Finds out where a path really is, and which project it belongs to. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

/*
 * An object with `real`, the path with no link in it; the `inode` and `device` of what is there;
 * `folders`, which has the top of its project and that of each worktree; and `since`, the time from
 * which that has been a project. A project is a repository, or a folder with one of `build_files`.
 * A path with a star stands for the projects that it matches. No home folder is one, and a folder
 * of `documents` only as a repository.
 */
Json *project_folders_find(const UserFiles *files, const char *path, const char *home,
                           const Policy *policy);

/* Since when that very folder has been a project, or FILE_ABSENT. */
Micros project_since(const UserFiles *files, const char *folder, const char *real_home,
                     const Policy *policy);
