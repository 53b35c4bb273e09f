/* Facts about a finding as it is stored and printed. */
#pragma once

#include "correlator/base/json.h"

/* 4 for high, 3 for medium and 2 for low. */
int finding_severity(Json *finding);

/* Whether nobody has closed it. */
bool finding_is_open(Json *finding);

/* The host or the address of a piece of its evidence, or NULL. */
const char *evidence_place(Json *evidence);

/* That of its last evidence that has one. */
const char *finding_destination(Json *finding);

/* A report's flagged decisions, as an array that owns none. */
GPtrArray *report_list_flagged(Json *report);

/* Takes the decision on the finding's call out of such an array, so that it is told once. Or NULL.
 */
Json *finding_take_call(Json *finding, GPtrArray *flagged);
