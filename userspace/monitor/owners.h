/*
 * Finds out whose a tree is: the user, their home, and the process whose view of the files is
 * theirs. This runs in a helper that still has the monitor's privilege, because /proc may block.
 *
 * What is found out first is added to the tree's record, so it is still known when the processes
 * have ended, and after a restart.
 */
#pragma once

#include "userspace/monitor/trees.h"
#include "userspace/probe/account.h"
#include "userspace/probe/user_files.h"

typedef struct {
    bool is_absent;   /* after a failure: no process of that user was found in a shared tree */
    Account *account; /* whose rights files are read with */
    char *home;       /* the HOME in force */
    char *first_home; /* the HOME when the owner was first seen */

    /* These are of the owner's oldest process. With none left, the host's files stand in. */
    UserFiles files;
    char *cwd;
    GString *environment;
} Owner;

bool owner_find(const Trees *trees, OwnerName name, Owner *owner, GError **error);
void owner_clear(Owner *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Owner, owner_clear)

/* See FollowHomeRequest. */
bool owner_follow_home(const Trees *trees, const FollowHomeRequest *request, GError **error);
