/*
 * The daemon's socket. A connection carries lines, or one greeting and a payload that runs to its
 * end. No client is ever waited for, so none can hold up another.
 */
#pragma once

#include <sys/socket.h>

#include "correlator/base/base.h"

typedef struct Listener Listener;
typedef struct Connection Connection;

typedef struct {
    const char *greeting; /* what followed HOOK_GREETING, or NULL for a plain line */
    const char *bytes;    /* NULL if it was too large */
    gsize length;
    guint number; /* of the line on its connection */
} Message;

/* The next message of that connection comes only after connection_answer(). */
typedef void MessageFunc(void *data, Connection *connection, const Message *message);

Listener *listener_new(const char *path, MessageFunc *take, void *data, GError **error);

/* Takes no new caller, and serves those that have already called. */
void listener_finish(Listener *self);

/* A socket that stays tells hooks to wait for a successor, for as long as it was touched lately. */
void listener_touch(const Listener *self);
void listener_free(Listener *self, bool keep_socket);

/* As the kernel vouches for them. */
const struct ucred *connection_peer(const Connection *self);
bool connection_in_group(const Connection *self, gid_t group);
bool connection_peer_lives(const Connection *self);
Micros connection_accepted(const Connection *self);

/* Must be called once for each message, now or later. The connection may be gone afterwards. */
void connection_answer(Connection *self, const char *bytes, gsize length);

/* Whether the peer has gone, so that an answer would reach nobody. */
bool connection_is_gone(const Connection *self);
