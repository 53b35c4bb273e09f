/* The correlation report: a verdict, how complete the record is, and the findings. */
#pragma once

#include "userspace/report/selection.h"

/* What --fail-on may name, mildest first. */
extern const char *const fail_levels[];

/* The object that `report --json` prints. */
Json *report_build(const Selection *selection, GError **error);

/* Its first session, with the verdict and the counts. It belongs to the report. */
Json *report_summary(Json *report);

gint64 report_count(Json *report, const char *confidence);

/* The findings above low, of `level` or worse, that nobody has closed. */
gint64 report_count_open(Json *report, const char *level);

/* From its findings, closed ones too, and its gaps. */
const char *report_verdict(Json *report);

/* Whether the report has an open finding, or a gap, of `level` or worse. Gaps named in `allowed`
 * (or NULL) don't count. */
bool report_fails(Json *report, const char *level, char **allowed);

/* report_text.c. Findings of low confidence are shown only with `all`. */
void report_show(Json *report, bool all);

/* `flagged` is the decision on its call, if that is known and did not allow; else NULL. */
void finding_show(Json *finding, Json *flagged);

/* The three lines with which `run` ends. `store` is NULL for the system's. */
void report_summarise(Json *report, const char *store);
