/* What a session's calls did to files, from its `changes` entries. */
#pragma once

#include "correlator/base/json.h"

typedef struct {
    Json *files;  /* an array; each has `session`, `action`, `path`, `change` and perhaps `diff` */
    gint64 count; /* with those that are not listed */
    gsize diff_bytes;
} ReportChanges;

/* Takes the line of one action. */
void report_changes_add(ReportChanges *self, Json *line);

/* Lists the first files, or with `all` every one, with its diff. */
void report_changes_show(const ReportChanges *self, bool all);
