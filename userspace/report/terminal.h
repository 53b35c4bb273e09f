/*
 * Output for a terminal. An attacker may have chosen the paths, commands and prompts, so control
 * characters in them are spelled out.
 */
#pragma once

#include "correlator/base/log.h"

typedef enum { TINT_BOLD, TINT_DIM, TINT_RED, TINT_YELLOW, TINT_GREEN, TINT_END } Tint;

/* Prints to stdout. Only a newline at the very end, and tints, are passed on as they are. */
void show(const char *format, ...) G_GNUC_PRINTF(1, 2);
void show_tint(Tint tint);

/* Prints one line of JSON, with all that a terminal would act on escaped. */
void show_json(Json *value);

/* Likewise for a piece of such a line: `syntax` as it is, and then the value. */
void show_json_after(const char *syntax, Json *value);

/* The local time of day, with milliseconds if `exact`. */
char *clock_text(Micros time, bool exact);
char *date_text(Micros time);

/* A session's id, short enough to type. */
char *short_id(const char *id);

/* Shortens the id of an action or an input to its end, which is where such ids differ. */
const char *short_step_id(const char *id);

/* Whether `name` is that id, whole or as it is shown. */
bool step_id_is(const char *id, const char *name);
