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
    bool persists;
    const Target *secret; /* that it reads or sends, or NULL */
    bool secret_leaves;
    const char *hazard; /* what is dangerous about it in any session, or NULL */
} Consequence;

/* One act. */
typedef struct {
    const Operation *operation;
    Consequence consequence;
    Origin origin;        /* the worst of its targets' */
    const Target *target; /* the one with that origin, or its first, or NULL */
    const Input *copied;  /* the private result whose text it passes on, or NULL */
    const Rule *rule;     /* the strictest that matches, or NULL */
    bool granted;         /* the user has allowed its like for good */
} Assessment;

/* One target, at the same index as in the call. */
typedef struct {
    bool named;     /* by the user */
    bool outside;   /* of the objective's scope */
    bool leaves;    /* against its egress */
    bool ruled_out; /* by a scope or an egress that somebody has set */
    bool flagged;   /* the call was stopped for it */
} TargetStatus;
