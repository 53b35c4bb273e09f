/* The sentences that the terminal, the page and the summaries for CI share, so that they agree. */
#pragma once

#include "correlator/base/json.h"

/* Such as "findings: 1 high, 0 medium" or "clean, with 2 calls stopped". */
char *report_headline(Json *report);

/* Such as "12 actions, 1 stopped, 1 approved; 340 kernel events, 0 lost (lsm)". */
char *report_extent(Json *report);

/* Its kind, and whether it was prevented or has been closed. */
char *finding_title(Json *finding);

/* What a piece of evidence says, from the program's name on. `action` is the finding's. */
char *evidence_sentence(Json *evidence, const char *action);

/* One record of a finding's `triage`, without its time. */
char *triage_sentence(Json *record);

/* Where a finding's cause came from: a call, a file or a kind of source. */
const char *cause_origin(Json *cause);
