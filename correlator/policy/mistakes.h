/*
 * Values that would be read without complaint and then protect nothing. Each function returns what
 * is wrong and how to write it, or NULL.
 */
#pragma once

#include "correlator/base/keyfile.h"
#include "correlator/policy/schema.h"

const char *mistake_in_list(ValueType type, const KeyLine *line);
const char *mistake_in_item(ValueType type, const char *item);
const char *mistake_in_text(ValueType type, const char *text);
