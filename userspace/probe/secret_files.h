/* Finds the secrets that lie in their usual places, so that they are known under any name. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

typedef struct {
    const UserFiles *files;
    const Policy *policy;
    const char *home;
    const guint8 *redaction_key;
} SecretProbe;

/*
 * An object with `files`, each as below; `cut`, if there were too many; and `links`, as in
 * linked_files.h. An `environment`, which may be NULL, stands among the files.
 */
Json *secret_files_find(const SecretProbe *probe, const char *cwd, char **environment);

/*
 * An object with `path`, which is `known_name`; the file's identity, and when it was `changed`; and
 * what secret_content.h tells of it. It is empty if the file is not there, or is no secret.
 */
Json *secret_file_describe(const SecretProbe *probe, const char *path, const char *known_name);

/* Likewise for the variables of an environment. */
Json *secret_environment_describe(const SecretProbe *probe, char **environment);
