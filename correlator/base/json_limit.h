/*
 * Limits the memory that parsing somebody else's JSON can take. json-c needs about 100 bytes for a
 * value and 800 for an object, so a text such as [{},{},…] would take 250 times its own size. These
 * functions weigh the text without parsing it.
 */
#pragma once

#include "correlator/base/json.h"

/* About how many bytes json-c allocates for each unit that json_weight() counts. */
#define JSON_BYTES_PER_UNIT 100

/* Counts one unit for each value and each member's name, and more for arrays and objects. */
gsize json_weight(const char *text, gsize length);

/* The most that a text of that length may weigh. */
gsize json_weight_limit(gsize length);

bool json_is_too_heavy(const char *text, gsize length);

/* Like object_parse(), but refuses a text that is too heavy. */
Json *object_parse_limited(const char *text, gsize length, GError **error);

/*
 * A copy of `text` in which each array or object at one of `paths` is replaced by a string that
 * holds its JSON. The paths are separated by spaces. A path is the names of the members that lead
 * to the value, each after a dot, such as .message.content. Arrays on the way are not named.
 */
GString *json_quote_members(const char *text, gsize length, const char *paths);
