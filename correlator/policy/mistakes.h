/*
 * Finds values that are valid syntax but could never match, and so would silently protect nothing.
 * Each function returns what is wrong and how to fix it, or NULL.
 */
#pragma once

#include "correlator/base/keyfile.h"
#include "correlator/policy/schema.h"

const char *mistake_in_list(ValueType type, const KeyLine *line);
const char *mistake_in_item(ValueType type, const char *item);
const char *mistake_in_text(ValueType type, const char *text);
