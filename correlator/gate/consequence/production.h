/* Tells production from this machine and from other remote places, by what a call says of its
 * place. */
#pragma once

#include "correlator/call/parsed_call.h"
#include "correlator/session/context.h"
#include "correlator/text/request/vocabulary.h"

/*
 * The tiers that an operation's place belongs to, out of ROLES_TIER. It is empty if the call says
 * nothing that tells.
 */
Roles operation_tiers(const Context *context, const Operation *operation);

/* Likewise for a host alone. */
Roles host_tiers(const Context *context, const char *host);

/* Whether the policy's [protect] hosts lists it. */
bool host_is_protected(const Context *context, const char *host);

/* Whether it acts on a database on this machine that is named for tests or development. */
bool operation_is_on_throwaway_database(const Context *context, const Operation *operation);

/* Whether it rewrites or deletes a remote's default branch. */
bool operation_is_on_default_branch(const Context *context, const Operation *operation);
