/*
 * The kernel's side of a run. For each kernel event it updates the process tree, joins the event to
 * an action, follows secrets, and passes the result to the findings.
 */
#pragma once

#include "correlator/host/touches.h"
#include "correlator/leak/flow.h"
#include "correlator/leak/send_decision.h"
#include "correlator/process/refusals.h"
#include "correlator/protect/commands.h"

typedef void UsageFunc(void *data, const Session *session, Json *usage);

typedef struct Host Host;

/* Where the host's output goes. */
typedef struct {
    void *data;
    JoinedFunc *joined;
    void (*observed)(void *data, Observation *seen);
    void (*forged)(void *data, const Process *peer, const Join *join, const LogEvent *event);
    GapFunc *gap;
} HostSink;

/* Events from processes that are under no harness go to the session `first`. */
Host *host_new(const Context *context, Session *first, HostSink sink);
void host_free(Host *self);

void host_take(Host *self, const KernelEvent *event);

/*
 * Passes on the usage that has changed. Also passes on the events from before `time` that were
 * still waiting to learn their action or their peer's name.
 */
void host_flush(Host *self, Micros time, UsageFunc *usage, void *data);

/* Takes a `secrets` line, which says what the daemon found in the secret files. */
void host_learn_secrets(Host *self, const LogEvent *event);
/* Takes word that kernel events may be missing since the last one. */
void host_note_loss(Host *self, Micros now);
/* Takes the result of an action that read a secret: see flow_note_result(). */
void host_note_result(Host *self, const Action *action, const char *text);
/* The pids, as guint32, of the living processes that started before that time. */
GArray *host_old_processes(const Host *self, Micros before);

/*
 * Checks that the process which sent a session event may report for `session`, which is NULL if the
 * session is new. Returns the process that it reports for, or NULL with the reason in `refusal`.
 */
Process *host_authenticate(Host *self, const LogEvent *event, const Session *session,
                           const char **refusal);

/* Records that a process of the run tried to say what only the daemon or an operator may. */
void host_note_forgery(Host *self, const LogEvent *event);

/* Records that a hook has reached the daemon, even if its payload made no session event. */
void host_note_hook_call(Host *self, guint32 pid);

/*
 * Whether the session's harness was started to answer one prompt, and `text` is not among its
 * arguments, so that it came on standard input.
 */
bool host_prompt_was_piped(const Host *self, const Session *session, const char *text);

/* The living process, or NULL. */
const Process *host_process(const Host *self, guint32 pid);
guint host_process_count(const Host *self);
const Processes *host_processes(const Host *self);
const Links *host_links(const Host *self);

bool host_follows_socket(const Host *self, guint64 socket);

/* See memory_writers.h. The caller removes those that it has dealt with. */
GPtrArray *host_memory_writers(const Host *self);

/* The caller has them forgotten once it has dealt with them. */
Touches *host_touches(const Host *self);

/* The answer to the KERNEL_HOLD that it has just taken. */
const HoldAnswer *host_hold_answer(const Host *self);

/* The verdict on the KERNEL_COMMAND or KERNEL_HOLD that it has just taken. */
const CommandVerdict *host_command_verdict(const Host *self);

enum guard_mode host_guard_mode(const Host *self, const Session *session);
Refusals *host_refusals(const Host *self);

/* The path of the secret that an open is of, or NULL. */
char *host_secret_path(const Host *self, const KernelEvent *open);

const Flow *host_flow(const Host *self);
const Contents *host_contents(const Host *self);

/* What is known of an event before it is taken. Its process is NULL if that is unknown. */
Observation host_preview(const Host *self, const KernelEvent *event);

/* Makes `principal` the harness of `session`. */
void host_bind(Host *self, Process *principal, Session *session);
void host_open_action(Host *self, Action *action);
void host_close_actions(Host *self, const Session *session, Micros now);

/* Saves the host to a checkpoint, or loads a new host from one. */
void host_archive(Host *self, Archive *archive);
