/* How things stand when a run begins, read before its agent can change any of it. */
#pragma once

#include "correlator/events/log_event.h"
#include "correlator/policy/policy.h"
#include "userspace/probe/account.h"

/* A run's first line: its user and workspace, git remotes, proxies, mirrors and resolvers. */
Json *survey_run(const Account *account, const char *cwd, char **environment);

/* The path and identity of each secret that lies in its usual place, as an array. */
Json *survey_secrets(const Policy *policy, const char *home, const char *cwd);

/* The identity of any file, or NULL. */
Json *survey_file(const char *path);

/* The name of a variable that holds a credential, or NULL. */
char *environment_credential(char **environment);

/* That of a living process; empty if it can't be read. */
char **environment_of_process(pid_t pid);
