/* Session-log lines as they come from files and sockets: parsed, checked and made safe to use. */
#pragma once

#include "correlator/events/log_event.h"

/* The most that one payload or one line of a log may hold. */
#define PAYLOAD_BYTES_MAX ((gsize)16 << 20)
#define PAYLOAD_TOO_BIG "larger than the limit of 16 MiB"

/* Parses one JSON object from bytes in any state. */
Json *line_parse(const char *bytes, gsize length, GError **error);

/*
 * Checks a line and removes any stamp of Sidelight's from it. If only its source is unknown, the
 * error is set, but the line is kept as untrusted and the result is true.
 */
bool line_admit(Json *line, GError **error);
