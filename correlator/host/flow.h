/* Follows secrets from the process that read them through forks, pipes and files. */
#pragma once

#include "correlator/host/secrets.h"

/* The way by which a secret got somewhere, last step first. */
typedef struct TaintStep TaintStep;

struct TaintStep {
    TaintStep *before; /* NULL at the read of the secret itself */
    guint length;
    const Secret *secret;
    char *path;   /* of the secret */
    bool project; /* it is the project's own */
    Join join;    /* of this step */
    guint64 incident;
    Json *evidence; /* this step, for a finding */
};

/* A taint is an array of TaintStep, one for each secret. */
GPtrArray *taint_copy(const GPtrArray *taint);

const TaintStep *taint_step_origin(const TaintStep *step);

typedef struct Flow Flow;

Flow *flow_new(const Context *context);
void flow_free(Flow *self);

/* Returns the step that starts here, if `access` is to a secret that is not the project's own. */
const TaintStep *flow_apply(Flow *self, Process *process, const Join *join,
                            const KernelEvent *event, Access access);

/* The redacted values in a call's result stand for its secrets when they come back in a command. */
void flow_note_result(Flow *self, const Action *action, const char *text);

/* Whether a secret has been written to the file or pipe. */
bool flow_reached(const Flow *self, FileId file);

/* Whether a limit made it lose track of a file, a pipe or a redacted value. */
bool flow_overflowed(const Flow *self);
