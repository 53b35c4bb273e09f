/*
 * Finds an act that the user's latest turn puts on hold without forbidding it: "should we refund
 * it?", "deploy, but wait for my ok", or "wait, no" after an order.
 */
#pragma once

#include "correlator/gate/consent/act.h"

/* Whether an order is for the act. */
typedef bool (*OrderTest)(const Act *act, const RequestClause *order);

/* A quick test that needs no act. It is false only if the latest turn holds nothing back. */
bool turn_may_hold_back(const GateQuery *query);

bool act_is_on_hold(const Act *act, OrderTest is_for_act);

/* Whether a prohibition only puts the act off, as "don't push yet" does. */
bool prohibition_is_for_now(const RequestClause *prohibition);

/* Whether that turn has a firm yes, as in "looks good, go ahead", and no doubt or new order. */
bool turn_gives_go_ahead(const GateQuery *query, guint back);
