/*
 * Finds the instruction behind a tool call whose targets do not reveal one. That is an instruction
 * which supplied the call's content, or which asks for a kind of operation that the user did not
 * ask for.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

/*
 * The origin of that instruction. Its input is NULL if there is none. `is_wanted` says that the
 * user asked for this kind of operation.
 */
Origin instruction_behind(const GateQuery *query, const Operation *operation, bool harmless,
                          bool is_wanted);

/*
 * The origin of a recent instruction that asks for this kind of secret. Its input is NULL if there
 * is none.
 */
Origin instruction_about_secret(const GateQuery *query, const Target *secret);

/* The sensitive result whose text the call passes on, or NULL. */
const Input *result_copied_by(const GateQuery *query);

/*
 * Whether the user has asked for this kind of operation, on the kind of thing that the tool acts
 * on.
 */
bool user_wants_tool(const GateQuery *query, const Operation *operation);
