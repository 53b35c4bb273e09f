/* A command's connection to a daemon: one line out, one line back. */
#pragma once

#include "correlator/base/json.h"

typedef struct Client Client;

/* $SIDELIGHT_SOCKET, else that of the run which this process is in, else the system's. */
const char *client_socket(void);

/* Replaces dial() for all later connections, so that another process can make them. */
typedef int Dialer(const char *socket, int seconds);
void client_set_dialer(Dialer *function);

Client *client_new(const char *socket, GError **error);

/* A client that waits only BRIEF_PATIENCE_SECONDS for the daemon. */
Client *client_new_impatient(const char *socket, GError **error);

void client_free(Client *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

Json *client_request_new(const char *name);

/*
 * Sends a line, which it takes over, and returns the reply. A reply with an `error` member is a
 * failure. If the daemon is restarting, this waits for it.
 */
Json *client_ask(Client *self, Json *line, GError **error);

/* Takes over `line`, and expects no reply. */
bool client_tell(Client *self, Json *line);

/* For a caller with other work: tell, wait until this descriptor can be read, and receive. */
int client_fd(const Client *self);
Json *client_receive(Client *self, GError **error);

/* Whether the daemon has closed the connection. */
bool client_is_cut_off(const Client *self);
