/* Report, search and triage over every host that exports to one NATS cluster. */
#pragma once

#include "userspace/export/export.h"
#include "userspace/fleet/coverage.h"
#include "userspace/fleet/jetstream.h"
#include "userspace/report/report.h"
#include "userspace/search/search.h"
#include "userspace/store/triage.h"

typedef struct {
    Report *report;
    GPtrArray
        *recurring; /* private to fleet.c: the destinations that findings on several hosts name */
} FleetReport;

/* The sessions and findings that a report covers. Every host is in it, whatever this says. */
typedef struct {
    const char *session; /* the start of an id, or NULL */
    const char *agent;   /* a pattern, or NULL */
    Micros from, to;
} FleetScope;

FleetReport *fleet_report_new(const char *urls, const NatsAccess *access, const FleetScope *scope,
                              const Expectations *expected, GError **error);
void fleet_report_free(FleetReport *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FleetReport, fleet_report_free)

Json *fleet_report_to_json(const FleetReport *self);
void fleet_report_show(const FleetReport *self, bool all);

/* search.c. As search_store(), and each also has its `host`. */
Json *fleet_search(const char *urls, const NatsAccess *access, const SearchQuery *query,
                   GError **error);

/* As tally_store(). */
Json *fleet_tally(const char *urls, const NatsAccess *access, TermKind kind, Micros since,
                  GError **error);

/* The heads of a host's audit trail that it has published. It is an error if there is none. */
GPtrArray *fleet_heads(const char *urls, const NatsAccess *access, const char *host,
                       GError **error);

/*
 * As triage_store(). The decision is kept in the cluster, and not in the store of the finding's
 * host.
 */
StoredFinding *fleet_triage(const char *urls, const NatsAccess *access, const Triage *triage,
                            GError **error);
