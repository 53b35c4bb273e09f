/*
 * The daemon's socket. No client is ever waited for, so none can hold up another. When there are
 * too many connections or bytes, the user who has most of them loses one.
 */
#pragma once

#include <sys/socket.h>

#include "userspace/loop/framing.h"
#include "userspace/loop/scheduler.h"

typedef struct Listener Listener;
typedef struct Connection Connection;

/* Runs in the loop. The connection's next message comes only after connection_answer(). */
typedef void MessageFunc(void *data, Connection *connection, Message message);

/* These three are for the loop alone. */
Listener *listener_new(int socket, Scheduler *scheduler, MessageFunc *take, void *data);

/* Stops accepting. With `takes_waiting`, it first accepts the callers in the socket's backlog. */
void listener_finish(Listener *self, bool takes_waiting);

/* Whether a hook is still sending, or some caller still waits for its answer. */
bool listener_is_busy(const Listener *self);

/* Any thread may call the rest, from a message's arrival until its answer. */

/* Who the peer was when it connected, according to the kernel. */
const struct ucred *connection_peer(const Connection *self);
bool connection_in_group(const Connection *self, gid_t group);
Micros connection_accepted(const Connection *self);

/* Whether the peer has gone, so that an answer would reach nobody. */
bool connection_is_gone(const Connection *self);

/* Takes over `reply`. Must be called once for each message. */
void connection_answer(Connection *self, GString *reply);
