/*
 * Decides who may report for a session. Any process of the agent can reach the socket, so the
 * caller's place in the process tree decides.
 *
 * The peer is the process that connected. The principal is the one that it calls for: the harness
 * if the peer is its hook, else the peer itself.
 */
#pragma once

#include "correlator/process/process.h"

typedef struct PeerAuth PeerAuth;

PeerAuth *peer_auth_new(void);
void peer_auth_free(PeerAuth *self);

/* The process on whose behalf `peer` calls: itself, or the one that started it as a hook. */
Process *peer_principal(Process *peer);

/* The session whose work `principal` is part of, if it is a tool call or a helper; else NULL. */
Session *peer_parent_session(const Process *principal);

/* Whether `principal` may report for a session that already exists. */
bool peer_auth_allows(const PeerAuth *self, const Process *principal, const Session *session);

/* Makes `principal` the harness of `session`. */
void peer_auth_bind(PeerAuth *self, Process *principal, Session *session);

/* NULL if none is known. */
const Process *peer_auth_harness(const PeerAuth *self, const Session *session);

void peer_auth_archive(PeerAuth *self, Archive *archive);
