/* Follows secrets from the process that read them through forks, pipes and files. */
#pragma once

#include "correlator/leak/secrets.h"

typedef struct Flow Flow;

Flow *flow_new(const Context *context, const Contents *contents, const Processes *processes);
void flow_free(Flow *self);

/*
 * Moves taints as the event requires. If the event reads a secret that is not the project's own,
 * returns the first step of the new taint; else NULL.
 */
const TaintStep *flow_apply(Flow *self, Process *process, const Join *join,
                            const KernelEvent *event, SecretAccess access);

/* Whether a process of the run listens at the event's peer. */
bool flow_has_listener(const Flow *self, const KernelEvent *event);

/* The pids, as guint32, of the servers that got a secret by the latest event. */
const GArray *flow_servers_reached(const Flow *self);

/*
 * Remembers the redacted values in the result of a call that read a secret. If the model later puts
 * one on a command line, that process is tainted with the secret.
 */
void flow_note_result(Flow *self, const Action *action, const char *text);

/* Whether a secret has been written to the file or pipe. */
bool flow_reached(const Flow *self, FileId file);

/* Whether a limit made it lose track of a secret, a file, a pipe or a redacted value. */
bool flow_overflowed(const Flow *self);

void flow_archive(Flow *self, Archive *archive);
