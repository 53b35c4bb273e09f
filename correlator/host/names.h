/* Names for addresses, and what is known of each connection. */
#pragma once

#include "correlator/gate/objective.h"
#include "correlator/host/process.h"

#define DNS_PORT 53

/* Where a name came from. */
#define VIA_HOSTS "hosts"
#define VIA_DNS "dns"
#define VIA_QUERY "query" /* it is what the resolver at that address was asked */
#define VIA_SNI "sni"
#define VIA_HTTP "http"
#define VIA_PROXY "proxy" /* it is where the proxy at that address was told to go, or "unknown" */

typedef struct Names Names;

/* `release` gets each connect event that was held. */
Names *names_new(const Context *context, JoinedFunc *release, void *data);
void names_free(Names *self);

/*
 * Learns from an event with an address, and sets its `host` and `via`. Returns whether the name can
 * be believed: a process can put what it likes into its own headers.
 */
bool names_apply(Names *self, const Process *process, KernelEvent *event);

/* Starts to follow a connection. Returns true if it keeps the event until the name is known. */
bool names_open(Names *self, const KernelEvent *event, const Join *join);

/* Releases the event as its owner's, who may have ended. Returns false if that is not known. */
bool names_close(Names *self, KernelEvent *event);

/* Adds the addresses that a trusted source gave for names that the objective expects. */
void names_add_expected(const Names *self, const Objective *objective, GPtrArray *addresses);

/* Releases the connect events from before `time`. */
void names_release(Names *self, Micros time);

/* Whether a limit made it forget DNS answers or open connections. */
bool names_overflowed(const Names *self);

bool names_follow_socket(const Names *self, guint64 socket);

/* Events that are held back are not saved. */
void names_archive(Names *self, Archive *archive);
