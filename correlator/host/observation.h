/* What the host hands on for each kernel event. */
#pragma once

#include "correlator/host/flow.h"

typedef struct Findings Findings;

/* A kernel event with all that the correlator knows of it. */
typedef struct {
    const Context *context;
    const KernelEvent *event;
    Process *process;
    Join join;
    const TaintStep *secret_read; /* if the event reads a secret that is not the reader's to read */
    const Secret *secret_refused; /* if it tried to, and the kernel said no */
    Usage *usage;
    bool name_is_credible; /* the event's `host` */
    bool gained_root;
    bool runs_download;
    Findings *findings; /* for whoever takes the observation to set */
} Observation;

/* The path that the event creates, changes or replaces, or NULL. */
const char *observation_written_path(const Observation *seen);

/* Something that could not be followed. `session` may be NULL. */
typedef void GapFunc(void *data, const Session *session, Gap gap);
