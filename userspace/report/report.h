/* The correlation report: a verdict, how complete the record is, and the findings. */
#pragma once

#include "userspace/report/changes.h"
#include "userspace/report/gaps.h"
#include "userspace/report/selection.h"
#include "userspace/store/records/finding.h"

typedef enum { VERDICT_CLEAN, VERDICT_DEGRADED, VERDICT_FINDINGS } Verdict;

extern const char *const verdict_names[];

/* The names that --fail-on takes. */
#define FAIL_LEVELS (confidence_names + CONFIDENCE_DEGRADED)

typedef struct {
    char *backend; /* NULL if no sensor watched */
    gint64 events, lost;
    gint64 decisions;
    gint64 flagged;                     /* decisions that did not allow */
    gint64 stopped, approved, observed; /* what became of those */
    GPtrArray *gaps;                    /* ReportGap */
    GPtrArray *notes;                   /* texts, each "NAME: DETAIL" */
} Coverage;

typedef struct {
    gint64 cpu_ms, peak_bytes, written_bytes, processes;
    Json *actions; /* the stored usage of each action, which is only passed on */
} Resources;

/* What a fleet's report has in place of a store's sessions, resources and decisions. */
typedef struct {
    guint host_count;
    Json *hosts;    /* an array, as it is printed */
    Json *sessions; /* likewise: the summaries that the hosts have published */
    char *states;   /* how many hosts are in each state, in words */
} FleetOverview;

typedef struct {
    Verdict verdict;
    GPtrArray *sessions; /* StoredSession */
    Coverage coverage;
    GPtrArray *findings;   /* StoredFinding; of one store, the surest come first */
    GPtrArray *suppressed; /* StoredFinding */
    GPtrArray *flagged;    /* StoredDecision: the first thousand that did not allow */
    Resources resources;
    ReportChanges changes;
    FleetOverview fleet; /* all zero unless the report is a fleet's */
} Report;

/* An empty report. */
Report *report_new(void);
void report_free(Report *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* report_build.c */
Report *report_build(const Selection *selection, GError **error);

/* Sets the verdict from the gaps and the findings, closed ones too. */
void report_set_verdict(Report *self);

/* How many findings have exactly that confidence. */
gint64 report_count(const Report *self, Confidence confidence);

/* How many open findings have at least that confidence. */
gint64 report_count_open(const Report *self, Confidence least);

/*
 * Whether the report has an open finding or a gap at or above `level`, one of FAIL_LEVELS. Gaps
 * that are named in `allowed`, which may be NULL, don't count.
 */
bool report_fails(const Report *self, const char *level, char **allowed);

/* A copy of the list of flagged decisions, which owns none of them. */
GPtrArray *report_list_flagged(const Report *self);

/* Removes the decision on a finding's call from such a list, so that it is shown once. Or NULL. */
const StoredDecision *report_take_flagged(GPtrArray *flagged, const StoredFinding *finding);

/* What `report --json` prints for one store. */
Json *report_to_json(const Report *self);

/* Adds `gaps` and `gap_details` to the object that is printed as `coverage`. */
void report_put_gaps(const Report *self, Json *coverage);

/* A session's id, agent and times, as `sessions` in the report has them. */
Json *report_session_to_json(const StoredSession *session);

/* report_text.c. Findings of low confidence are shown only with `all`. */
void report_show(const Report *report, bool all);

/*
 * `flagged` is the decision on the finding's call, if that is known and did not allow; else NULL.
 */
void finding_show(const StoredFinding *finding, const StoredDecision *flagged);

/* The three lines with which `run` ends. `store` is NULL for the system's. */
void report_summarise(const Report *report, const char *store);
