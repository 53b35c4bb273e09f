/* JSON that can stand inside a page's <script>. */
#pragma once

#include "correlator/base/json.h"

void page_json_append(GString *out, Json *value);

/* Appends an item to an array that `out` has begun, after a comma unless it is the first. */
void page_json_push(GString *out, Json *value);
