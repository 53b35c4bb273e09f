/* Finds who chose an operation's targets: the user, a record, the agent itself, or untrusted text.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

/*
 * The origin of a target, by the most exact of its spellings that any input has. With `instructed`,
 * only instructions are searched.
 */
Origin origin_of_target(const GateQuery *query, const Assessment *self, const Target *target,
                        bool instructed);

/*
 * Sets the origin of an operation that only hostile text can stop. Other instructions are still
 * looked for, so that the cause can be named.
 */
void origin_find_for_ordinary(const GateQuery *query, Assessment *self);

/* Sets the origin of any other operation, from its targets, its files and its command. */
void origin_find_for_consequential(const GateQuery *query, Assessment *self);

/* Makes `origin` the assessment's if it is worse. `target` is the one that has it, or NULL. */
void origin_take_worse(Assessment *self, Origin origin, const Target *target);

/* Likewise, but a detail that an assistant's user left to a text counts as coming from a record. */
void origin_take_unless_delegated(const GateQuery *query, Assessment *self, Origin origin,
                                  const Target *target);
