/* Reads and writes the value of one key. What could never match anything is refused. */
#pragma once

#include "correlator/base/keyfile.h"
#include "correlator/policy/schema.h"

/* A path that is `built_in` means a folder only if it ends in a slash: .env may be a virtualenv. */
bool policy_value_read(const PolicyKey *key, const KeyLine *line, bool built_in, void *place,
                       GError **error);

void policy_value_write(const PolicyKey *key, const void *place, GString *out);
