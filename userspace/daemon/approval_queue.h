/* Where requests for approval wait for a person, and where people wait for requests. */
#pragma once

#include "userspace/daemon/daemon.h"

/* `why` is NULL if the call may run. */
typedef void VerdictFunc(void *data, const char *why);

Desk *desk_new(Daemon *daemon);
void desk_free(Desk *self);

/* Holds a call until it is answered or its time is up. With nobody to ask, `verdict` comes at once.
 */
void desk_hold(Desk *self, Watch *watch, const Action *action, VerdictFunc *verdict, void *data);

/* Notes that the harness has run a call which it had to ask its own user about. */
void desk_note_consent(const Watch *watch, const Action *action);

/* Turns away the held calls of a watch, or with NULL of all. */
void desk_dismiss(Desk *self, const Watch *watch);

/* For as long as that connection is open, somebody is there to ask. */
void desk_attend(Desk *self, Connection *connection);

/* The pending requests, in batches of related ones. */
Json *desk_list(const Desk *self);

/* Answers the request or the batch with that id. Returns how many requests that was. */
guint desk_answer(Desk *self, const char *id, bool granted, const char *by);
