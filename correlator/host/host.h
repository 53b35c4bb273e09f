/* The kernel's side of a run: takes its events, joins them to actions, and looks for findings. */
#pragma once

#include "correlator/findings/findings.h"

typedef void JoinedFunc(void *data, const KernelEvent *event, const Join *join);

typedef struct Host Host;

/* Events that no harness accounts for go to the session `first`. */
Host *host_new(const Context *context, Findings *findings, Session *first, JoinedFunc *joined,
               void *data);
void host_free(Host *self);

void host_take(Host *self, const KernelEvent *event);

/* Passes on the events that have waited for their action since before `time`. */
void host_release(Host *self, Micros time);

/*
 * Checks that the process which sent a session event may speak for `session`, which is NULL if it
 * is new. Returns that process, or NULL with the reason in `refusal`.
 */
Process *host_vouch(Host *self, const LogEvent *event, const Session *session,
                    const char **refusal);

bool host_has_process(const Host *self, guint32 pid);
void host_bind(Host *self, Process *speaker, Session *session);
void host_open_action(Host *self, Action *action);
void host_close_actions(Host *self, const Session *session, Micros now);

bool host_overflowed(const Host *self);
