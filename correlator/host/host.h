/* The kernel's side of a run: takes its events, joins them to actions, and hands them on. */
#pragma once

#include "correlator/leak/refusals.h"
#include "correlator/leak/send_decision.h"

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

/* Events that no harness accounts for go to the session `first`. */
Host *host_new(const Context *context, Session *first, HostSink sink);
void host_free(Host *self);

void host_take(Host *self, const KernelEvent *event);

/* Passes on changed usage, and the events that have waited for an action or a name since before
 * `time`. */
void host_flush(Host *self, Micros time, UsageFunc *usage, void *data);

void host_learn_secrets(Host *self, const LogEvent *event);
void host_note_result(Host *self, const Action *action, const char *text);
GArray *host_old_processes(const Host *self, Micros before);

/*
 * Checks that the process which sent a session event may speak for `session`, which is NULL if it
 * is new. Returns that process, or NULL with the reason in `refusal`.
 */
Process *host_authenticate(Host *self, const LogEvent *event, const Session *session,
                           const char **refusal);

/* Records that a process of the run tried to say what only the daemon or an operator may. */
void host_note_forgery(Host *self, const LogEvent *event);

/* Records that a hook has reached the daemon, though with nothing to say. */
void host_note_hook_call(Host *self, guint32 pid);

/*
 * Whether the session's harness was started to answer one prompt, and `text` is not among its
 * arguments, so that it came on standard input.
 */
bool host_prompt_was_piped(const Host *self, const Session *session, const char *text);

/* The living process, or NULL. */
const Process *host_process(const Host *self, guint32 pid);
guint host_process_count(const Host *self);

bool host_follows_socket(const Host *self, guint64 socket);

/* See memory_writers.h. The caller removes those that it has dealt with. */
GPtrArray *host_memory_writers(const Host *self);

/* The answer to the KERNEL_HOLD that it has just taken. */
const HoldAnswer *host_hold_answer(const Host *self);

enum guard_mode host_guard_mode(const Host *self, const Session *session);
Refusals *host_refusals(const Host *self);

/* The path of the secret that an open is of, or NULL. */
char *host_secret_path(const Host *self, const KernelEvent *open);

/* Whether a secret has been written to the file. */
bool host_finds_secret_in(const Host *self, FileId file);

void host_bind(Host *self, Process *principal, Session *session);
void host_open_action(Host *self, Action *action);
void host_close_actions(Host *self, const Session *session, Micros now);

/* Saves it, or loads it into one that is new. */
void host_archive(Host *self, Archive *archive);
