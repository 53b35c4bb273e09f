/* Reads a policy FILE, and then each *.policy in the folder FILE.d. */
#pragma once

#include "correlator/policy/policy.h"

#define SYSTEM_POLICY_FOLDER "/etc/sidelight"
#define SYSTEM_POLICY SYSTEM_POLICY_FOLDER "/policy"

/* In each, a NULL `path` stands for the system's policy, which need not exist. */
Policy *policy_load(const char *path, GError **error);

/* FILE.d */
char *policy_folder_of(const char *path);

/* The paths in that folder, sorted by name, but for hidden ones. NULL if it can't be read. */
GPtrArray *policy_list_folder(const char *path, GError **error);

/* Whether such a path is read. */
bool policy_is_layer(const char *path);
