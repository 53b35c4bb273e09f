/* Which hosts of a fleet are guarded, by their heartbeats and by a list of those that should be. */
#pragma once

#include "userspace/fleet/heartbeat.h"
#include "userspace/report/report.h"

/* What a report holds the hosts to. */
typedef struct {
    Micros silent_after;
    GPtrArray *hosts;    /* the names of those that must report, or NULL */
    const char *policy;  /* the hash that each policy must have, or NULL */
    char **allowed_gaps; /* a session that has only these is not degraded; or NULL */
    Micros since;        /* the start of the time that is reported on */
} Expectations;

/* The names in a file that has one on each line, and # before a comment. */
GPtrArray *expectations_read_hosts(const char *text, const char *path, GError **error);

/*
 * Fills in the report's `fleet.hosts`, sorted by name, and adds their gaps. `heartbeats` has the
 * messages by host. The report has its sessions and findings already.
 */
void coverage_judge_hosts(Report *report, Json *heartbeats, const Expectations *expected);

/* Such as "2 enforcing, 1 unwatched; 2 policies". */
char *coverage_count_hosts(Json *hosts);
