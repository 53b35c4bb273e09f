/* A taint says which secrets may be in a process, a pipe or a file, and how each got there. */
#pragma once

#include "correlator/policy/policy.h"
#include "correlator/process/join.h"

/* In what form a secret is there, the weakest first: see carrying.h. */
typedef enum {
    TAINT_NONE,
    TAINT_LOADED,   /* a program has read it for its own use, or has it from one that has */
    TAINT_POSSIBLE, /* it is the output of such a program, or of a search */
    TAINT_KEY,      /* a value is among a program's arguments, to log in with */
    TAINT_ARGUMENT, /* likewise, as data */
    TAINT_CONTENT,
} TaintLevel;

/* The last step of one secret's way. A taint is an array of these, or NULL. */
typedef struct TaintStep TaintStep;

struct TaintStep {
    TaintStep *before; /* NULL at the read of the secret itself */
    guint length;
    const Secret *secret;
    char *path;        /* of the secret */
    bool project;      /* it is the project's own */
    bool is_cloud_key; /* it is a cloud's key, which a program may use with that cloud */
    TaintLevel level;
    Join join; /* of this step */
    guint64 incident;
    Json *evidence; /* this step, for a finding */
};

/* A step that follows `before`, which may be NULL. Takes over `evidence`. */
TaintStep *taint_step_new(TaintStep *before, const Join *join, guint64 incident, Json *evidence);
TaintStep *taint_step_ref(TaintStep *self);
void taint_step_unref(TaintStep *self);

/* The same step in another form. */
TaintStep *taint_step_as(const TaintStep *self, TaintLevel level);
const TaintStep *taint_step_origin(const TaintStep *self);

GPtrArray *taint_copy(const GPtrArray *taint);

/* The form in which it has the secret with that path. `taint` may be NULL. */
TaintLevel taint_level_of(const GPtrArray *taint, const char *path);
void taint_drop(GPtrArray *taint, const char *path);

/* Takes over `step`, which replaces any of its secret. Returns false if the taint was full, and one
 * secret had to go. */
bool taint_add(GPtrArray **taint, TaintStep *step);

void taint_step_archive(Archive *archive, TaintStep **step);
void taint_archive(Archive *archive, GPtrArray **taint);
