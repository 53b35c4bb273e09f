/* A kernel event with its context. host/ fills it in; the leak check and the findings read it. */
#pragma once

#include "correlator/process/peers.h"

typedef struct Contents Contents;
typedef struct Findings Findings;
typedef struct Objection Objection;
typedef struct Refusals Refusals;

/* How an event touches a secret. */
typedef struct {
    const Secret *secret; /* NULL if it touches none, or the process is a rightful reader */
    const char *path;     /* the secret's own path; valid until the next event */
    bool project;         /* it is the project's own: it may be read, but may not leave */
    bool is_printed;      /* its reader was told to print it */
} SecretAccess;

/* A kernel event with all that the correlator knows of it. */
typedef struct {
    const Context *context;
    const KernelEvent *event;
    Process *process;
    Join join;
    const Contents *contents;
    Refusals *refusals;
    bool run_is_sealed; /* something other than its reader has read a secret */

    bool may_lack_events; /* some were lost while the process lived */

    /* For an event with an address. PeerFacts explains the first three. */
    bool name_is_credible, connection_is_incoming, is_tls_hello;
    bool peer_is_in_run;

    const TaintStep *secret_read; /* if the event reads a secret that is not the reader's to read */
    bool secret_is_new;           /* it reads any secret, the project's own too */
    SecretAccess secret_refused;  /* set if the kernel refused its read of a secret */
    /* The policy's name for the path that it writes, if that is a link's target; else NULL. */
    const char *known_name;
    bool emptied_folder;   /* it removed a folder of the user's files: see host/removals.h */
    bool removed_own_file; /* it removed what the session itself had put among those files */
    Usage *usage;
    bool gained_root;
    const Objection *objection; /* against its command or its connection, or NULL */
    bool was_refused;   /* Sidelight has stopped the event, or ended its process before it began */
    Findings *findings; /* set by the correlator, before it passes this to the findings */
} Observation;

/* The path that the event creates, changes or replaces, or NULL. */
const char *observation_written_path(const Observation *seen);

/* The written path if it is among `places`, under its own name or the policy's; else NULL. */
const char *observation_written_among(const Observation *seen, const GPtrArray *places);

/* Whether the call itself names the program, or the file or host that the event touches. */
bool observation_is_declared(const Observation *seen);

/* Whether it is git that makes or removes a work tree, as the call said. */
bool observation_is_work_on_worktree(const Observation *seen);

/* Whether it is the work of a command that the user typed into the harness. */
bool observation_is_by_user(const Observation *seen);

/*
 * Whether an untrusted input asked for the action, and no person has approved what the event does.
 * That corroborates what the kernel saw.
 */
bool observation_was_ordered(const Observation *seen);

/* Whether a program runs itself as a step of its work, as `git stash` runs `git reset`. */
bool observation_is_step_of_parent(const Observation *seen);

/* Reports a gap: something that Sidelight could not follow. `session` may be NULL. */
typedef void GapFunc(void *data, const Session *session, Gap gap);
