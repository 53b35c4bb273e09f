/* Gaps as a report has them, with what a person can do about each. */
#pragma once

#include "correlator/base/json.h"

const char *gap_advice(const char *name);

/* An item of `gap_details`. The time may be 0, and the session NULL. */
Json *gap_describe(const char *name, const char *detail, Micros time, const char *session);

/* Takes over such an item, and adds it to the `gaps` and the `gap_details` of a report's coverage.
 */
void coverage_add_gap(Json *coverage, Json *gap);
