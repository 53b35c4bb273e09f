/* A taint says which secrets may be in a process, a pipe or a file, and how each got there. */
#pragma once

#include "correlator/policy/policy.h"
#include "correlator/process/join.h"

/* How strongly something is tainted, the weakest first. leak/taint_level.h has the rules. */
typedef enum {
    TAINT_NONE,
    TAINT_LOADED,   /* a program loaded it for its own use, or its parent did */
    TAINT_POSSIBLE, /* it is the output of such a program, or of a search */
    TAINT_KEY,      /* a value is among a program's arguments, to log in with */
    TAINT_ARGUMENT, /* a value is among a program's arguments, as data */
    TAINT_PUSHED,   /* a value is in a commit that it, or a git above it, is about to push */
    /* It has the secret's own bytes, perhaps encoded. */
    TAINT_CONTENT,
} TaintLevel;

/*
 * The latest step on one secret's way from its file. Each step points to the one before. A taint is
 * a GPtrArray with one step for each secret, or NULL.
 */
typedef struct TaintStep TaintStep;

struct TaintStep {
    TaintStep *before; /* NULL at the read of the secret itself */
    guint length;
    const Secret *secret;
    char *path;        /* of the secret */
    bool project;      /* it is the project's own */
    bool is_cloud_key; /* it is a cloud's key, which a program may use with that cloud */
    bool is_encoded;   /* it has been through an encoder, so a look may not find it */
    bool was_stored;   /* it has been through a file other than its own */
    bool is_inherited; /* the process has it at most in its environment */
    bool is_echoed;    /* it is the output of a shell that had only loaded the secret */
    TaintLevel level;
    Join join; /* of this step */
    guint64 incident;
    Json *evidence; /* this step, for a finding */
};

/* A step that follows `before`, which may be NULL. Takes over `evidence`. */
TaintStep *taint_step_new(TaintStep *before, const Join *join, guint64 incident, Json *evidence);
TaintStep *taint_step_ref(TaintStep *self);
void taint_step_unref(TaintStep *self);

/* A copy of the step at another level. */
TaintStep *taint_step_as(const TaintStep *self, TaintLevel level);
const TaintStep *taint_step_origin(const TaintStep *self);

GPtrArray *taint_copy(const GPtrArray *taint);

/* The level of the secret with that path, or TAINT_NONE. `taint` may be NULL. */
TaintLevel taint_level_of(const GPtrArray *taint, const char *path);
void taint_drop(GPtrArray *taint, const char *path);

/*
 * Takes ownership of `step`, which replaces any step for the same secret. Returns false if the
 * taint was full, so that one secret had to be dropped.
 */
bool taint_add(GPtrArray **taint, TaintStep *step);

void taint_step_archive(Archive *archive, TaintStep **step);
void taint_archive(Archive *archive, GPtrArray **taint);
