/* Estimates how far a log's clock is from the kernel's, by finding its actions among the events. */
#pragma once

#include "userspace/record/stream.h"

typedef struct {
    Micros offset; /* add it to the log's times */
    guint matched; /* actions that agree on it; with none, the offset is 0 */
} Alignment;

/* `lines` are the log's, as Json. Actions agree if they are within `tolerance` of each other. */
bool alignment_find(const GPtrArray *lines, const Stream *stream, const Context *context,
                    Micros tolerance, Alignment *found, GError **error);
