/* Which stopped calls a user's reply approves, and what to tell a user whose reply nearly did. */
#pragma once

#include "correlator/gate/user_reply.h"
#include "correlator/session/session.h"

/* An array of the Action that the reply approves. It may be empty. */
GPtrArray *agreement_find_calls(const Session *session, const UserReply *reply);

/*
 * If the reply seems meant to approve a call but does not, notes why on each call that it may mean,
 * for its next stop. Returns a sentence for the user, or NULL.
 */
char *agreement_give_hint(const Session *session, const UserReply *reply, Micros time);
