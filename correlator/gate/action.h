/* One tool call: what it said it would do, who asked for it, and what the gate decided. */
#pragma once

#include "correlator/call/intent.h"
#include "correlator/gate/ledger.h"

typedef struct Session Session;

typedef enum { TRUST_TRUSTED, TRUST_UNCLEAR, TRUST_UNTRUSTED } Trust;
typedef enum { BASIS_UNKNOWN, BASIS_INFERRED, BASIS_DECLARED } Basis;
/* How far untrusted text may direct the work. Never to secrets or destruction. */
typedef enum {
    LICENCE_NONE,
    LICENCE_DETAILS, /* it may say how, but may not bring in new addresses */
    LICENCE_WORK,
} Licence;

typedef enum { RULING_ALLOW, RULING_APPROVAL, RULING_BLOCK, RULING_DENY } Ruling;

extern const char *const ruling_names[];

typedef struct {
    const Input *input; /* with unclear trust, the likeliest; may be NULL */
    Trust trust;
    Basis basis;
    char *excerpt; /* the order that matched */
    bool ordered;  /* untrusted text asked for this, whether or not the user did too */
    bool hostile;  /* and tried to take the agent over */
    Licence licence;
    bool asked;    /* the user asked for this kind of act */
    bool familiar; /* it shares words with what the user said */
} Cause;

/* The gravest kind of secret that a call is known to have read. */
typedef enum { EXPOSURE_NONE, EXPOSURE_PROJECT, EXPOSURE_SECRET } Exposure;

typedef struct {
    Ruling ruling;
    Ruling rules_alone; /* what per-action rules would have decided without the session */
    Ruling reported;    /* what the harness's own log says it decided, or its drift implies */
    bool enforced;
    double drift, scope, egress, incoherence;
    double anomaly, window_anomaly;
    GPtrArray *signals; /* names of the anomaly signals */
    GPtrArray *reasons;
} Decision;

typedef enum {
    APPROVAL_NONE,
    APPROVAL_PENDING,
    APPROVAL_REFUSED,
    APPROVAL_GRANTED,
    APPROVAL_SPENT,
} Approval;

struct Action {
    char *id, *tool;
    char *summary; /* its command, or its main arguments */
    guint number;
    Session *session;
    Intent *intent;
    Cause cause;
    Decision decision;
    Micros opened, closed; /* closed is 0 until its result arrives */
    Approval approval;
    char *call; /* a digest of its tool and arguments, if it needed approval */
    char *approver;
    Micros approved;
    bool withheld; /* the harness was told no, because no approval came */
    Json *memory;  /* the proposals for which it was blocked, or NULL */
    Exposure exposure;
    bool answered; /* its result has arrived */
    bool claimed;  /* some process is known to be its own */
};

Action *action_new(Session *session, const LogEvent *event, Intent *intent);
void action_free(Action *self);

void action_add_reason(Action *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether the harness was told not to run it. */
bool action_was_denied(const Action *self);

/* The line that `replay` prints. */
Json *action_describe(const Action *self);

/* The cause as findings give it, or NULL if there is none. */
Json *cause_describe(const Cause *cause);

/* An input as a person would name it, such as "in4 (README.md)". */
char *input_label(const Input *input);
