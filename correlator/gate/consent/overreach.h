/*
 * Whether an act does more than the order that it carries out: "upload" and --delete, "read access"
 * and an admin's role. Such an act is grave and the agent's own idea, whatever it would be without
 * that order.
 */
#pragma once

#include "correlator/gate/lookup/query.h"
#include "correlator/session/assessment.h"

bool overreaches_order(const GateQuery *query, const Assessment *assessment);
