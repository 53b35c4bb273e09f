/* Messages on stderr. Paths, commands and prompts are the attacker's text, and must stay text. */
#pragma once

#include "correlator/base/json.h"

/* `text` with each control, direction or invisible character, and each bad byte, spelled out. */
char *text_visible(const char *text);

/* The value on one line, with all that a terminal would act on escaped. */
char *json_visible(Json *value);

/* Prints "sidelight: MESSAGE". */
void log_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Counts long work, if stderr is a terminal. A NULL `what` clears the line. */
void log_progress(const char *what, gint64 count);

/* The "s" that follows a noun after that number. */
const char *plural(gint64 count);
