/* Tells a field of a record from prose, by punctuation alone and so in any language. */
#pragma once

#include "correlator/session/needle.h"

/*
 * Whether the value at `span` is all of a field in JSON, YAML, CSV, a table or HTML, or stands in a
 * line that has no sentence.
 */
bool is_record_field(const char *text, TextRange span);
