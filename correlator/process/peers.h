/*
 * Finds the host name behind each address, from DNS, /etc/hosts, TLS, HTTP or a proxy request, and
 * keeps what is known of each connection.
 */
#pragma once

#include "correlator/process/process.h"

#define DNS_PORT 53

/* Where a name came from. */
#define VIA_HOSTS "hosts"
#define VIA_DNS "dns"
#define VIA_QUERY "query" /* it is what the resolver at that address was asked */
#define VIA_SNI "sni"
#define VIA_HTTP "http"
#define VIA_PROXY "proxy" /* it is where the proxy at that address was told to go, or "unknown" */

typedef struct Peers Peers;

/* A connect event is deferred until its name is known, and is then passed to `release`. */
Peers *peers_new(const Context *context, JoinedFunc *release, void *data);
void peers_free(Peers *self);

/* What is known of an event's peer and of its connection. */
typedef struct {
    bool name_is_credible; /* the name is confirmed, and not just claimed in a header */
    bool is_incoming;      /* the peer made the connection */
    bool is_tls_hello;     /* the event sends TLS's hello */
    bool is_refused;       /* the guard refused the connection, so nothing sent on it leaves */
} PeerFacts;

/* Learns from an event with an address, and sets its `host` and `via`. */
PeerFacts peers_apply(Peers *self, const Process *process, KernelEvent *event);

void peers_note_refusal(Peers *self, guint64 socket);

/* Starts to follow a connection. Returns true if it keeps the event until the name is known. */
bool peers_open(Peers *self, const KernelEvent *event, const Join *join);

/*
 * Passes on a close event under the action that made the connection. Returns false if the
 * connection is not known.
 */
bool peers_close(Peers *self, KernelEvent *event);

/* Releases the connect events from before `time`. */
void peers_release(Peers *self, Micros time);

/* Whether a limit made it forget DNS answers or open connections. */
bool peers_overflowed(const Peers *self);

bool peers_follow_socket(const Peers *self, guint64 socket);

/* Events that are held back are not saved. */
void peers_archive(Peers *self, Archive *archive);
