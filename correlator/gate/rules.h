/* Matches the operator's [rule] sections against a call. */
#pragma once

#include "correlator/call/parsed_call.h"

/* The strictest rule on a simple command, or NULL. */
const Rule *rule_for_command(const Policy *policy, const SimpleCommand *command);

/* The strictest rule on a tool as a whole, or NULL. */
const Rule *rule_for_tool(const Policy *policy, const char *tool);

/* The stricter of two rules, either of which may be NULL. */
const Rule *rule_stricter(const Rule *one, const Rule *other);

/* A sentence for the operator, or NULL if the rule can decide some call. */
char *rule_why_it_never_decides(const Policy *policy, const Rule *rule);

/* What in a rule that can decide is probably not as it was meant; or NULL. */
char *rule_doubt(const Rule *rule);
