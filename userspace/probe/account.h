/* The user that an agent runs as. */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

/* Its members may read every session and approve actions, so no agent is given it. */
#define OPERATOR_GROUP "sidelight"

typedef struct {
    uid_t uid;
    gid_t gid;
    char *name, *home, *shell;
} Account;

/* By name or number. NULL means the user behind sudo, or else the caller. */
Account *account_find(const char *user, GError **error);
Account *account_of(uid_t uid);
void account_free(Account *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Account, account_free)

/* Gives up root for good. Sets errno on failure. */
bool account_become(const Account *self);

/* This process's environment, with the variables that sudo pointed at root pointed at the user. */
char **account_environment(const Account *self);

/* Looks on PATH, then on the user's login PATH, which in that case replaces PATH in `environment`.
 */
char *account_find_program(const Account *self, const char *name, char ***environment,
                           GError **error);

/*
 * At most `most` bytes of a regular file, read with the user's rights, as valid UTF-8. NULL if it
 * is anything else, or the user could not read it.
 */
char *account_read_file(const Account *self, const char *path, gsize most);
