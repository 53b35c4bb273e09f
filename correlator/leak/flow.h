/* Follows secrets from the process that read them through forks, pipes and files. */
#pragma once

#include "correlator/leak/carriers.h"
#include "correlator/leak/secrets.h"

typedef struct Flow Flow;

Flow *flow_new(const Context *context, const Contents *contents, const Processes *processes);
void flow_free(Flow *self);

/*
 * Moves taints as the event requires. If the event reads a secret that is not the project's own,
 * returns the first step of the new taint; else NULL.
 */
const TaintStep *flow_apply(Flow *self, const Observation *seen, SecretAccess access);

/* Whether a process of the run listens at the event's peer. */
bool flow_has_listener(const Flow *self, const KernelEvent *event);

/* Whether that is the proxy of a harness's own sandbox, which goes where it is told to. */
bool flow_has_sandbox_proxy(const Flow *self, const KernelEvent *event);

/* The pids, as guint32, of the servers that got a secret by the latest event. */
const GArray *flow_servers_reached(const Flow *self);

/*
 * Remembers the redacted values in the result of a call that read a secret. If the model later puts
 * one on a command line, that process is tainted with the secret.
 */
void flow_note_result(Flow *self, const Action *action, const char *text);

/* The gravest secret that has been written to the file or pipe, or NULL. */
const TaintStep *flow_secret_in(const Flow *self, FileId file);

/* These are about the read of a regular file: see carriers.h. */
bool flow_is_upload(const Process *process, const KernelEvent *event);
bool flow_has_look(const Flow *self, const KernelEvent *event);
bool flow_wants_look(const Flow *self, const Observation *seen);
void flow_learn_looks(Flow *self, Json *looks);

/* Whether a limit made it lose track of a secret, a file, a pipe or a redacted value. */
bool flow_overflowed(const Flow *self);

void flow_archive(Flow *self, Archive *archive);
