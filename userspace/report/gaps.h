/* Gaps as a report has them, with what a person can do about each. */
#pragma once

#include "correlator/base/json.h"

/* What a person can do about a gap with that name. */
const char *gap_advice(const char *name);

typedef struct {
    char *name, *detail;
    Micros time;   /* or 0 */
    char *session; /* NULL for a gap of a whole run or host */
} ReportGap;

/* Appends a gap to an array from report_gaps_new(), unless it has one with that name and detail. */
void report_gaps_add(GPtrArray *gaps, const char *name, const char *detail, Micros time,
                     const char *session);
GPtrArray *report_gaps_new(void);

/* "NAME: DETAIL" */
char *report_gap_line(const ReportGap *self);

/* The array that a report has as `gap_details`. */
Json *report_gaps_to_json(const GPtrArray *gaps);
