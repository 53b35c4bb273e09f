/* What `inventory` and `policy suggest --since` share: counts over a host or a fleet. */
#pragma once

#include "userspace/cli/filter.h"
#include "userspace/export/export.h"
#include "userspace/search/terms.h"

typedef struct {
    Filter filter;
    char *nats;
    NatsAccess access;
} Counting;

/* clang-format off */
#define COUNTING_OPTIONS(counting) \
    TEXT_OPTION("since", &(counting).filter.since, "TIME", "Count sessions from this time on, or from this long ago, as in 7d"), \
    TEXT_OPTION("nats", &(counting).nats, "URLS", "Count over the fleet that exports to this cluster"), \
    NATS_OPTIONS((counting).access)
/* clang-format on */

/* For a command's `prepare`. */
bool counting_prepare(Counting *self, Call *call, GError **error);

/* See tally_to_json(). */
Json *counting_run(const Counting *self, const Call *call, TermKind kind, GError **error);
