/* Requests for a person's approval: how many may be made, and what an answer is good for. */
#pragma once

#include "correlator/gate/session.h"

/* A request that nobody has answered is forgotten after this. */
#define REQUEST_LIFETIME (600 * SECOND)

/*
 * For an action that needs approval. It is allowed if it has one, blocked if it is one request too
 * many, and else left pending. Returns what is abusive about it, or NULL.
 */
const char *approval_request(Action *action, const LogEvent *event);

/* Applies an `approval` line, and returns the line for the audit trail; NULL if it answers nothing.
 */
Json *approval_answer(Session *session, const LogEvent *event);
