/* A taint says which secrets may be in a process, a pipe or a file, and how each got there. */
#pragma once

#include "correlator/host/join.h"
#include "correlator/policy/policy.h"

/* The last step of one secret's way. A taint is an array of these, or NULL. */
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

/* A step that follows `before`, which may be NULL. Takes over `evidence`. */
TaintStep *taint_step_new(TaintStep *before, const Join *join, guint64 incident, Json *evidence);
TaintStep *taint_step_ref(TaintStep *self);
const TaintStep *taint_step_origin(const TaintStep *self);

GPtrArray *taint_copy(const GPtrArray *taint);
bool taint_has(const GPtrArray *taint, const char *path);
void taint_drop(GPtrArray *taint, const char *path);

/* Takes over `step`. Returns false if the taint was full, and one secret had to go. */
bool taint_add(GPtrArray **taint, TaintStep *step);

void taint_archive(Archive *archive, GPtrArray **taint);
