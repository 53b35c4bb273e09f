/* The places of the policy that are links, as with a folder of dotfiles. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

/*
 * An array of objects, each with the `path` that the policy knows. A symbolic link has the `real`
 * one, and a hard link the file's identity. The home folder itself has `is_home`, and a place of
 * secrets has `pattern`, which is the policy's as it applies to the real place.
 */
Json *linked_files_find(const UserFiles *files, const Policy *policy, const char *home,
                        const char *cwd);
