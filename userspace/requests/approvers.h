/* The people who sit at `sidelight approve`, each known by an open connection. Any thread may call.
 */
#pragma once

#include "userspace/loop/listener.h"

typedef struct Approvers Approvers;

Approvers *approvers_new(void);

/* The connection's message is answered only when it has gone, or when all are dismissed. */
void approvers_subscribe(Approvers *self, Connection *connection);
void approvers_dismiss(Approvers *self);

bool approvers_are_present(Approvers *self);
