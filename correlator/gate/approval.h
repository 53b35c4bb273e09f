/*
 * Getting past a stop. Each stopped call makes a request. An operator answers it with `sidelight
 * approve`, or the user with `allow ID`, and the same call may then be made once.
 */
#pragma once

#include "correlator/session/session.h"

/* An operator is no longer shown a request after this. The user's `allow` has no such limit. */
#define REQUEST_LIFETIME (3600 * SECOND)

/* The earlier stop of the same call whose approval is still valid, or NULL. */
Action *approvals_find(const Action *action);

/* Spends the one-time approval that came with `always allow`, so that it can't outlive the grant.
 */
void approvals_spend_on_granted_call(const Action *action);

/* Whether one more request of the action's type would pass the policy's rate. */
bool approvals_are_flooding(const Action *action);

/*
 * Gives a stopped action its request. A call that is stopped again keeps its id, and the same log
 * always gives the same ids.
 */
void approvals_request(Action *action);

/* Returns false if the action, which may be NULL, waits for no answer. */
bool approvals_answer(Action *action, const ApprovalAnswer *answer, Micros time);

/* Takes back an approval that has not been used. The call then needs its id. */
void approvals_withdraw(Action *action);

/* A short id for a request. The same seed always gives the same one. */
char *approval_make_id(const char *seed);

/* Whether a word in lower case has the shape of such an id. */
bool approval_is_id(const char *word);

/* The latest stop that has that request, or NULL. */
Action *approvals_find_request(const Session *session, const char *id);

/*
 * Approves a call because the user has agreed to it. Returns a JSON array of the grants that an
 * `always allow` has made, or NULL.
 */
Json *approvals_lift(Action *action, bool always, Micros time);
