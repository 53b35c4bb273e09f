/*
 * Getting past a stop. Each stopped call makes a request. An operator answers it with `sidelight
 * approve`, or the user with `allow ID`, and the same call may then be made once.
 */
#pragma once

#include "correlator/gate/user_reply.h"
#include "correlator/session/session.h"

/* An operator is no longer shown a request after this. The user's `allow` has no such limit. */
#define REQUEST_LIFETIME (3600 * SECOND)

/* A hash that is equal for two calls with the same tool, folder, and command or arguments. */
char *approval_digest(const LogEvent *event, const ParsedCall *call);

/* The earlier stop of the same call whose approval is still valid, or NULL. */
Action *approvals_find(const Action *action);

/* Whether one more request of the action's type would pass the policy's rate. */
bool approvals_are_flooding(const Action *action);

/* Gives a stopped action its request. The same log always gives the same ids. */
void approvals_request(Action *action);

/* Returns false if the action, which may be NULL, waits for no answer. */
bool approvals_answer(Action *action, const ApprovalAnswer *answer, Micros time);

/* A short id for a request. The same seed always gives the same one. */
char *approval_make_id(const char *seed);

/* The stopped call that the reply names, if the session's user may allow it; else NULL. */
Action *approvals_find_liftable(const Session *session, const AllowReply *reply);

/*
 * Approves that call because of the user's `turn`. Returns a JSON array of the grants that an
 * `always allow` has made, or NULL.
 */
Json *approvals_lift(Action *action, const AllowReply *reply, const LogEvent *turn);
