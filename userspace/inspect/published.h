/* What a repository's remotes have already, as its remote-tracking branches say. That is no secret.
 */
#pragma once

#include "userspace/inspect/inspection.h"

/* The git_oid of each of those branches. */
GArray *published_tips(git_repository *repository);

/*
 * Whether one of them has the value: in the file at `path` or in one at the top of the project, or
 * with `anywhere` in any file.
 */
bool published_has(git_repository *repository, const GArray *tips, const char *value,
                   const char *path, bool anywhere);

/*
 * For a project's secret: an object with the marks of its `pushed` values, `harmless` if that is
 * all of them, and its `worktree` if that is another of the workspace's repository.
 */
Json *published_look(const Inspection *inspection, const char *path, const char *workspace);
