/* Users, as the name service knows them. Asking it may take long. */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

/* Its members may read every session and approve actions, so no agent is given it. */
#define OPERATOR_GROUP "sidelight"

/* Its members may only approve actions. No agent is given it either. */
#define APPROVER_GROUP "sidelight-approvers"

/* The package makes this user for the worker. */
#define WORKER_USER "_sidelight"

typedef struct {
    uid_t uid;
    gid_t gid;
    char *name, *home, *shell;
} Account;

/* By name or number. NULL means the user behind sudo, or else the caller. */
Account *account_find(const char *user, GError **error);
Account *account_of(uid_t uid);

/* WORKER_USER, or where that does not exist, a number that no user or group has. */
Account *account_of_worker(void);

void account_free(Account *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Account, account_free)

/* -1 if there is no such group. */
gid_t account_group_id(const char *name);

/* Gives the calling process the user's groups, except Sidelight's. Sets errno on failure. */
bool account_take_groups(const Account *self);
