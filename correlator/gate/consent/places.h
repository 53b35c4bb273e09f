/* Whether the place that a user speaks of is where an act would take effect. */
#pragma once

#include "correlator/gate/consent/act.h"
#include "correlator/gate/consent/naming.h"

/* Whether the call says where it acts, and does not leave that to the program's settings. */
bool place_is_explicit(const Act *act);

/* Whether the word is the act's host, context, profile, database or branch. */
bool place_has_name(const Act *act, const RequestWord *word);

/* Whether the clause speaks of one tier, such as staging, and the act is on another. */
bool place_is_another_tier(const Act *act, const RequestClause *clause);

/* Whether the clause says where, by a name that the act does not have. `thing` may be NULL. */
bool place_is_another(const Act *act, const NamedThing *thing, const RequestClause *clause);

/* Whether the clause removes the thing from where it is only listed: "remove X from .gitignore". */
bool place_does_not_hold(const Act *act, const NamedThing *thing, const RequestClause *clause);

/* Whether the clause has a word for production, or the act's own host or context. */
bool place_is_said_to_be_production(const Act *act, const RequestClause *clause);

/* Whether a prohibition rules out the act's whole tier: "don't touch production". */
bool place_is_forbidden(const Act *act, const RequestClause *prohibition);

/*
 * Whether the sentence of the order at `index` opens with a machine that the call does not name:
 * "ssh to web1 and …", "on db.acme.example, …".
 */
bool place_is_another_machine(const Act *act, const GPtrArray *clauses, guint index);
