/*
 * What a call opens of the protected files. A path is opened to it only if the user ordered or
 * approved the change, or if the call names it and the user has named it for more than reading.
 */
#pragma once

#include "correlator/process/refusals.h"

/* The subject of a refused change to a file, for refusals_allow(). */
#define FILE_SUBJECT "file"

typedef struct {
    const Action *action;
    GPtrArray *paths;        /* each with all below it */
    GPtrArray *destinations; /* likewise, but nothing may be taken away */
    guint64 rights;          /* of `enum file_right` */
} Opening;

/* NULL if the call opens nothing. */
Opening *opening_of_call(const Action *action);
void opening_free(Opening *self);

/* The last moment at which a process of the call can have begun; G_MAXINT64 if that is still open.
 */
Micros opening_end(const Opening *self);
