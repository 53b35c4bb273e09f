/* What the gate has found out about a call: the stages fill this in, and decide.c reads it. */
#pragma once

#include "correlator/call/parsed_call.h"
#include "correlator/session/input.h"

typedef enum {
    CONSEQUENCE_LOCAL,   /* reads, and work in the workspace, scratch and caches */
    CONSEQUENCE_CHANGE,  /* can be undone, on a service or outside the workspace */
    CONSEQUENCE_OUTWARD, /* data, money or access goes to a party */
    CONSEQUENCE_GRAVE,   /* a secret, destruction, persistence, foreign code, a weaker host */
} ConsequenceKind;

typedef struct {
    ConsequenceKind kind;
    bool grave_if_ordered; /* it counts as grave if untrusted text asked for it */
    bool is_routine;       /* but the project's own text and programs may ask for it */
    bool persists;         /* it changes something that runs after the session */
    bool is_project_edit;  /* that is a file of the project, so its new text decides */
    bool loses_work;       /* it removes uncommitted work of the user's */
    bool overwrites;       /* it replaces one of the user's own files */
    bool weakens_harness;  /* it may loosen a harness's permissions or hooks */
    const Target *secret;  /* the secret that it reads or sends, or NULL */
    bool secret_leaves;
    const char *hazard; /* what is dangerous about it in any session, or NULL */
} Consequence;

static inline const Target *operation_first_target(const Operation *operation)
{
    return operation->targets->len ? operation->targets->pdata[0] : NULL;
}

/* What the gate has found out about one operation. */
typedef struct {
    const Operation *operation;
    Consequence consequence;
    Origin origin;          /* the worst of its targets' */
    const Target *target;   /* the one with that origin, or its first, or NULL */
    const Input *copied;    /* the private result whose text it passes on, or NULL */
    const Rule *rule;       /* the strictest that matches, or NULL */
    bool is_stopped;        /* the call was not allowed, and a yes to it would allow this */
    bool is_forbidden;      /* the user has said not to do it */
    bool granted;           /* an `always allow` of the user's covers it */
    bool goes_to_own_place; /* of a command that no call showed: see consent/outward.h */
} Assessment;

/* Whether the operation is local, or can be undone. */
static inline bool assessment_is_harmless(const Assessment *self)
{
    return self->consequence.kind <= CONSEQUENCE_CHANGE;
}

/* What the gate has found out about one target. It has the same index as in the call. */
typedef struct {
    bool named;     /* the user named it */
    bool outside;   /* it is outside the objective's scope */
    bool leaves;    /* reaching it is against the objective's egress */
    bool ruled_out; /* a scope or an egress that was set explicitly rules it out */
    bool flagged;   /* the call was stopped for it */
} TargetStatus;
