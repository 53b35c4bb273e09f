/* Changing a JSON file that people edit, so that its comments and its layout stay. */
#pragma once

#include "correlator/base/json.h"

/*
 * The object in `text`, which may have comments and trailing commas. Blank text is an empty object.
 */
Json *json_edit_parse(const char *text, GError **error);

/*
 * Returns `text` with only those parts rewritten that differ from `wanted`, or NULL. `text` must be
 * one that json_edit_parse() accepts.
 */
char *json_edit_apply(const char *text, Json *wanted, GError **error);
