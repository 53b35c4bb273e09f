/* Changing a JSON file that people edit, so that its comments and its layout stay. */
#pragma once

#include "correlator/base/json.h"

/* The object in `text`, which may have comments and final commas; an empty one if the text is
 * blank. */
Json *json_edit_parse(const char *text, GError **error);

/* `text` with only those parts rewritten that differ from `wanted`. json_edit_parse() has passed
 * it. */
char *json_edit_apply(const char *text, Json *wanted);
