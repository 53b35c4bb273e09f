/* Posting to an OTLP/HTTP receiver, as the specification and its OTEL_* variables have it. */
#pragma once

#include "userspace/export/export.h"

typedef enum { SIGNAL_TRACES, SIGNAL_LOGS, SIGNAL_COUNT } Signal;

typedef enum {
    POST_TAKEN,    /* though perhaps only in part, which is counted in the export's `refused` */
    POST_UNWANTED, /* there is no receiver for that signal */
    POST_FAILED,
} PostResult;

/* Lists the certificates and keys that the variables name: see file_broker.h. */
void otlp_prepare(const Export *export);

/* An endpoint that the variables name, or NULL. */
const char *otlp_endpoint_from_environment(void);

/*
 * Appends a key and a value to the `attributes` of `to`. Takes over `value`, a string or a number.
 */
void otlp_add_attribute(Json *to, const char *key, Json *value);

/* `records` are spans or log records. */
PostResult otlp_post(Export *export, Signal signal, Json *records, GError **error);
