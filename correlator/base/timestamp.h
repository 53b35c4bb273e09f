/* Times as text. */
#pragma once

#include "correlator/base/json.h"

/* Reads RFC 3339, or Unix seconds, milliseconds, microseconds or nanoseconds. */
bool time_parse(const char *text, Micros *time);

/* Writes RFC 3339 in UTC. */
#define TIME_TEXT_BYTES 32
void time_format(Micros time, char text[TIME_TEXT_BYTES]);
void json_put_time(Json *object, const char *name, Micros time);
Micros field_time(Json *object, const char *name);
