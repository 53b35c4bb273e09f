/* What the host hands on for each kernel event. */
#pragma once

#include "correlator/process/peers.h"

typedef struct Contents Contents;
typedef struct Findings Findings;
typedef struct Refusals Refusals;

/* How an event touches a secret. */
typedef struct {
    const Secret *secret; /* NULL if the event touches none, or it is the process's to read */
    const char *path;     /* its own name, valid until the next event */
    bool project;         /* it may be read, but may not leave */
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

    /* Of an event with an address. The first three are as in PeerFacts. */
    bool name_is_credible, connection_is_incoming, is_tls_hello;
    bool peer_is_in_run;

    const TaintStep *secret_read; /* if the event reads a secret that is not the reader's to read */
    bool secret_is_new;           /* it reads any secret, the project's own too */
    SecretAccess secret_refused;  /* if it tried to read one, and the kernel said no */
    const char *known_name; /* of the path that it writes, if the policy knows it by another */
    bool emptied_folder;    /* see removals.h */
    Usage *usage;
    bool gained_root;
    bool runs_download;
    Findings *findings; /* for whoever takes the observation to set */
} Observation;

/* The path that the event creates, changes or replaces, or NULL. */
const char *observation_written_path(const Observation *seen);

/* Likewise, but by the name that the policy has for it among `places`; else NULL. */
const char *observation_written_among(const Observation *seen, const GPtrArray *places);

/* Something that could not be followed. `session` may be NULL. */
typedef void GapFunc(void *data, const Session *session, Gap gap);
