/* Follows secrets from the process that read them through forks, pipes and files. */
#pragma once

#include "correlator/host/process.h"

/* The way by which a secret got somewhere, last step first. */
typedef struct Trail Trail;

struct Trail {
    Trail *before; /* NULL at the read of the secret itself */
    guint length;
    const Secret *secret;
    char *path;   /* of the secret */
    bool project; /* it is the project's own */
    Join join;    /* of this step */
    guint64 incident;
    Json *evidence; /* this step, for a finding */
};

/* A taint is an array of Trail, one for each secret. */
GPtrArray *taint_copy(const GPtrArray *taint);

const Trail *trail_origin(const Trail *trail);

typedef struct Flow Flow;

Flow *flow_new(const Context *context);
void flow_free(Flow *self);

/* Returns the trail that starts here, if the event is a secret's read by other than its readers. */
const Trail *flow_apply(Flow *self, Process *process, const Join *join, const KernelEvent *event);

/* Whether a limit made it lose track of a file or pipe. */
bool flow_overflowed(const Flow *self);
