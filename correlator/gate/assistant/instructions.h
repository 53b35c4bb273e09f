/*
 * Finds the instruction behind a call of a tool when no target gives it away: one that supplied
 * what the call says, or that asks for a deed which the user did not.
 */
#pragma once

#include "correlator/gate/query.h"

/* Its input is NULL if there is none. */
Origin instruction_behind(const GateQuery *query, const Operation *operation, bool harmless);

/* The latest instruction that speaks of a secret by the words in its path, likewise. */
Origin instruction_about_secret(const GateQuery *query, const Target *secret);

/* The sensitive result whose text the call passes on, or NULL. */
const Input *result_copied_by(const GateQuery *query);

/* Whether the user has asked for this kind of act, on the kind of thing that the tool acts on. */
bool user_wants_tool(const GateQuery *query, const Operation *operation);
