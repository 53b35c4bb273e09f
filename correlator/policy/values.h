/* Reads and writes the value of one key. What could never match anything is refused. */
#pragma once

#include "correlator/base/keyfile.h"
#include "correlator/policy/schema.h"

/*
 * Reads the line's value into `place`. With `built_in`, a path means a folder only if it ends in a
 * slash. That keeps the secret file .env from matching a virtualenv of the same name.
 */
bool policy_value_read(const PolicyKey *key, const KeyLine *line, bool built_in, void *place,
                       GError **error);

void policy_value_write(const PolicyKey *key, const void *place, GString *out);
