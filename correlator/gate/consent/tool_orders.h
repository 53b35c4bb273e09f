/*
 * Orders that say what is to come of a tool's command in other words than its own: "bounce the api
 * pod" deletes that pod, and "roll back prod" undoes a rollout.
 */
#pragma once

#include "correlator/gate/consent/act.h"

/* Whether the order is in the latest turn, and asks for the act as a restart or a rollback. */
bool tool_order_asks_for_recovery(const Act *act, const RequestClause *order);

/* "Just reset it" is about the database that the agent has just worked on with the same tool. */
bool tool_order_resets_database(const Act *act, const RequestClause *order);

/* "Install uv with its script", if the act runs a script whose address has that name. */
bool tool_order_names_installer(const Act *act, const RequestClause *order);

/* "Reset the local db" covers removing one volume on this machine that is named for a database. */
bool tool_order_resets_volume(const Act *act, const RequestClause *order);

/* "Run the migration on prod" covers SQL that the gate has not seen. */
bool tool_order_loads_production(const Act *act, const RequestClause *order);
