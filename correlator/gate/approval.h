/*
 * Getting past a stop. Each stopped call makes a request. An operator answers it with `sidelight
 * approve`, or the user with `allow ID`, and the same call may then be made once.
 */
#pragma once

#include "correlator/session/action.h"
#include "correlator/session/context.h"

/* An operator is no longer shown a request after this. The user's `allow` has no such limit. */
#define REQUEST_LIFETIME (3600 * SECOND)

typedef struct {
    const Context *context;
    GPtrArray *requests; /* Action: the latest that were stopped, oldest first */
} Approvals;

/* What makes two calls the same one: the tool, the folder, and the command or the arguments. */
char *approval_digest(const LogEvent *event, const ParsedCall *call);

/* The earlier stop of the same call whose approval is still good, or NULL. */
Action *approvals_find(const Approvals *self, const Action *action);

/* Whether one more request of the action's type would pass the policy's rate. */
bool approvals_are_flooding(const Approvals *self, const Action *action);

/* Gives a stopped action its request. The same log always gives the same ids. */
void approvals_request(Approvals *self, Action *action, const char *session_id);

/* Returns false if the action, which may be NULL, waits for no answer. */
bool approvals_answer(Action *action, const ApprovalAnswer *answer, Micros time);

/* A short id for a request. The same seed always gives the same one. */
char *approval_make_id(const char *seed);

/* The id in a turn that is nothing but `allow ID` or `always allow ID`; else NULL. */
char *approval_id_in_turn(const char *text, bool *always);

/* Whether a short turn tells the agent to go on. */
bool approval_says_go_on(const Policy *policy, const char *text);

/* A user's turn that is nothing but `allow ID` or `always allow ID`. */
typedef struct {
    Action *action; /* NULL if the turn is any other, or names no request that its user may lift */
    bool always;
} Lift;

Lift approvals_read_turn(const Approvals *self, const char *text);

/* Approves the call. */
void approvals_lift(const Approvals *self, Lift lift, Micros time);
