/* What an agent usually does: how often each feature came up, and the spread of each measure. */
#pragma once

#include "correlator/base/json.h"
#include "correlator/policy/policy.h"

typedef struct {
    double count, sum, squares;
} Tally;

typedef struct Baseline Baseline;

Baseline *baseline_new(void);
void baseline_free(Baseline *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Baseline, baseline_free)

/* Features are named FAMILY:VALUE, such as "type:file_read" or "host:example.com". */
void baseline_note(Baseline *self, const char *feature, double measure);
Tally baseline_tally(const Baseline *self, const char *feature);

/* Adds the tallies that baseline_describe() wrote. */
void baseline_add(Baseline *self, Json *tallies);
Json *baseline_describe(const Baseline *self);

/* Whether the baseline, which may be NULL, was learnt from enough actions to score against. */
bool baseline_is_usable(const Policy *policy, const Baseline *baseline);

double tally_mean(Tally tally);
double tally_deviation(Tally tally);
