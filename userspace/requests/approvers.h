/*
 * The running `sidelight approve` commands, each known by its open connection. Any thread may call
 * these.
 */
#pragma once

#include "userspace/loop/listener.h"

typedef struct Approvers Approvers;

Approvers *approvers_new(void);

/*
 * Keeps the connection's message unanswered until its peer has gone, or all approvers are
 * dismissed.
 */
void approvers_subscribe(Approvers *self, Connection *connection);
void approvers_dismiss(Approvers *self);

bool approvers_are_present(Approvers *self);
