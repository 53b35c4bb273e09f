/* The report on every host that exports to one NATS cluster. */
#pragma once

#include "userspace/export/export.h"

/* It has `verdict`, `coverage` and `findings` as a session's does, and `hosts` and `recurring`. */
Json *fleet_report(const char *urls, const NatsAccess *access, Micros silent_after, GError **error);
void fleet_show(Json *report, bool all);
