/* The sentences that the terminal, the page and the summaries for CI share, so that they agree. */
#pragma once

#include "userspace/report/report.h"

/* Such as "findings: 1 high, 0 medium" or "clean, with 2 calls stopped". */
char *report_headline(const Report *report);

/* Such as "12 actions, 1 stopped, 1 approved; 340 kernel events, 0 lost (lsm)". */
char *report_extent(const Report *report);

/* Its kind, and whether it was prevented or has been closed. */
char *finding_title(const StoredFinding *finding);

/* What a piece of evidence says, from the program's name on. `action` is the finding's. */
char *evidence_sentence(const StoredEvidence *evidence, const char *action);

/* One record of a finding's `triage`, without its time. */
char *triage_sentence(const TriageRecord *record);

/* Where a finding's cause came from: a call, a file or a kind of source. */
const char *cause_origin(const StoredCause *cause);
