/*
 * Describes a secret's file without revealing it: the hosts that it names, and keyed hashes of its
 * credentials, by which they are recognised elsewhere.
 */
#pragma once

#include "correlator/base/json.h"
#include "correlator/policy/policy.h"

/*
 * Adds `values`, each with a `mark`, its `fingerprint` and maybe a `name` and `issuers`; `hosts`;
 * and `harmless`. `key` is that of the run's redactor.
 */
void secret_content_describe(const char *text, const Secret *secret, const guint8 *key, Json *file);

/* The values themselves. Only for a process that keeps them to itself. */
GPtrArray *secret_content_list_values(const char *text, const Secret *secret);

/* Adds the hosts of the addresses in a file of settings. */
void secret_content_add_hosts(const char *text, Json *file);

/* Likewise for an environment. */
void secret_content_describe_environment(char **environment, const guint8 *key, Json *file);
