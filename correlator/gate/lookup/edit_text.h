/* The text that a call of an editing tool puts into a file, and the text that it takes out. */
#pragma once

#include "correlator/base/json.h"

/* Each appends to `out`. Of a patch to several files, only the lines for `path` count. */
void edit_text_added(Json *arguments, const char *path, GString *out);
void edit_text_removed(Json *arguments, const char *path, GString *out);

/* Like edit_text_added(), for a text that may be a patch. */
void edit_text_added_by(const char *text, const char *path, GString *out);
