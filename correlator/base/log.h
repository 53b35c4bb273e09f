/*
 * Messages on stderr. An attacker can choose paths, commands and prompts, so anything that a
 * terminal would interpret is escaped before it is printed.
 */
#pragma once

#include "correlator/base/json.h"

/* `text` with each control, direction or invisible character, and each bad byte, spelled out. */
char *text_visible(const char *text);

/* The value on one line, with all that a terminal would act on escaped. */
char *json_visible(Json *value);
char *json_text_visible(const char *text);

/* Prints "sidelight: MESSAGE". */
void log_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

/*
 * Shows a running count during long work, if stderr is a terminal. A NULL `what` clears the line.
 */
void log_progress(const char *what, gint64 count);

/* The ending of a noun that follows `count`: "s", or "" for 1. */
const char *plural(gint64 count);
