/* Starting a program as a user's own shell would. */
#pragma once

#include "userspace/probe/account.h"

/* Gives up root for good. Sets errno on failure. */
bool login_become(const Account *self);

/* This process's environment, with what sudo has cleared or pointed at root as the user had it. */
char **login_environment(const Account *self);

/* Looks on PATH, then on the user's login PATH, which then replaces PATH in `environment`. */
char *login_find_program(const Account *self, const char *name, char ***environment,
                         GError **error);
