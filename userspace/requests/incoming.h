/* A message from the socket, on its way to an answer. One job at a time has it. */
#pragma once

#include "userspace/requests/approvers.h"
#include "userspace/watch/watch_table.h"

typedef struct {
    WorkerContext *worker;
    WatchTable *watches;
    Approvers *approvers;

    Connection *connection;
    const struct ucred *peer;
    Message message;
    Micros arrived; /* by the monotonic clock */

    Watch *watch;    /* a reference to the one that the caller is in, or NULL */
    bool is_outside; /* the caller lives, and the kernel does not watch it */
    bool parsed;
    Json *payload; /* NULL for an empty line, and for one that can't be read */
    GError *error;
} Incoming;

/* Reads the message, unless that has been done, and frees its bytes. */
void incoming_parse(Incoming *self);

/* For a job of its watch: the run that the caller is a living process of, or NULL. */
Run *incoming_run(const Incoming *self);

/*
 * Sends `reply`, which it takes over, and frees the message. With NULL, the caller answers the
 * connection later.
 */
void incoming_answer(Incoming *self, GString *reply);
