/* Report, search and triage over every host that exports to one NATS cluster. */
#pragma once

#include "userspace/export/export.h"
#include "userspace/fleet/jetstream.h"
#include "userspace/search/search.h"
#include "userspace/store/triage.h"

/*
 * It has `verdict`, `sessions`, `coverage` and `findings` as a host's does, and `hosts` and
 * `recurring`. With `session`, it covers only those whose id starts so.
 */
Json *fleet_report(const char *urls, const NatsAccess *access, const char *session,
                   Micros silent_after, GError **error);
void fleet_show(Json *report, bool all);

/* fleet_search.c. As search_store(), and each also has its `host`. */
Json *fleet_search(const char *urls, const NatsAccess *access, const SearchQuery *query,
                   GError **error);

/* As triage_store(). The decision is kept in the cluster, and not in the store of the finding's
 * host. */
Json *fleet_triage(const char *urls, const NatsAccess *access, const Triage *triage,
                   GError **error);
