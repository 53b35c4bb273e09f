/*
 * Decides which action an event belongs to.
 *
 * An action's window is the time from its call to its result. A process that starts in the window
 * and has the call's command on its command line belongs to the action by lineage, with all its
 * descendants. Other events can only be joined by time.
 */
#pragma once

#include "correlator/process/peer_auth.h"

typedef struct Attribution Attribution;

Attribution *attribution_new(const PeerAuth *peer_auth);
void attribution_free(Attribution *self);

void attribution_archive(Attribution *self, Archive *archive);

/* Opens an action's window. */
void attribution_open(Attribution *self, Action *action);

/* Ends the windows of a session's actions that never got a result. */
void attribution_close_all(Attribution *self, const Session *session, Micros now);

/* Whether the process might turn out to be some action's when it executes. */
bool attribution_awaits(const Attribution *self, const Process *process);

/* Whether any call is open. */
bool attribution_is_busy(const Attribution *self);

/* Lets a process that has just executed claim the action whose command it carries. */
void attribution_match(Attribution *self, Process *process);

/* The action behind an event. The session is NULL if no harness above the process has reported. */
Join attribution_join(const Attribution *self, const Process *process, const KernelEvent *event);

/* The target of the action that the event touches, or NULL. */
const Target *action_target_of(const Action *action, const KernelEvent *event);
