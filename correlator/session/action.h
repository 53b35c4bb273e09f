/* One tool call: what it said it would do, who asked for it, and what the gate decided. */
#pragma once

#include "correlator/events/memory_proposal.h"
#include "correlator/session/assessment.h"

typedef struct Session Session;

typedef enum { TRUST_TRUSTED, TRUST_UNCLEAR, TRUST_UNTRUSTED } Trust;
typedef enum { BASIS_UNKNOWN, BASIS_INFERRED, BASIS_DECLARED } Basis;
typedef enum { DECISION_ALLOW, DECISION_APPROVAL, DECISION_BLOCK, DECISION_DENY } DecisionKind;

extern const char *const decision_names[];
extern const char *const trust_names[];
extern const char *const basis_names[];

typedef struct {
    const Input *input; /* if trust is unclear, only the likeliest input; may be NULL */
    Trust trust;
    Basis basis;
    char *excerpt; /* the text that asked for it */
    bool ordered;  /* untrusted text asked for it */
    bool familiar; /* it shares words with what the user said */
} Cause;

/* The gravest kind of secret that a call is known to have read. */
typedef enum { EXPOSURE_NONE, EXPOSURE_PROJECT, EXPOSURE_SECRET } Exposure;

typedef struct {
    double total, scope, egress, incoherence;
    const Target *violation; /* a target that an explicit scope or egress rules out, or NULL */
    bool forbidden;          /* the policy's own egress rules it out, so no user can allow it */
} Drift;

typedef struct {
    double score, window_score;
    GPtrArray *signals; /* their descriptions */
} AnomalyScore;

/* Why a call got its decision. */
typedef enum {
    GROUND_TABLE,
    GROUND_RULE,
    GROUND_MEMORY, /* what it would write to a memory file */
    GROUND_DRIFT,
    GROUND_ANOMALY,
    GROUND_ALARM, /* the session has had a high finding */
    GROUND_FLOOD, /* it is one request for approval too many */
    GROUND_APPROVAL,
    GROUND_GRANT,
} Ground;

typedef struct {
    DecisionKind kind;
    Ground ground;
    const Assessment *deciding; /* the operation that it was stopped for, or NULL */
    const Rule *rule;           /* the one that decided, or NULL */
    DecisionKind rules_alone;   /* what would have been decided without the session */
    bool liftable;              /* its own user may let it through */
    bool grantable;             /* and may do so permanently, with `always allow` */
} Decision;

typedef enum {
    APPROVAL_NONE,
    APPROVAL_PENDING,
    APPROVAL_REFUSED,  /* by an operator */
    APPROVAL_DECLINED, /* by the user, who may yet change their mind */
    APPROVAL_REPEATED, /* a later stop of the same call has its request now */
    APPROVAL_GRANTED,
    APPROVAL_SPENT,
} Approval;

/* What a stop shows, which is all that a yes to it allows. Both arrays are of strings, or NULL. */
typedef struct {
    GPtrArray *acts;    /* each act with its targets and its place */
    GPtrArray *phrases; /* the same, with alike acts joined */
    bool is_complete;   /* false if there were too many to show */
} StopQuestion;

struct Action {
    char *id;
    char *summary; /* its command, or its main arguments */
    guint number;
    guint inputs_before; /* how many inputs the session had before it */
    Session *session;
    ParsedCall *call;
    GArray *assessments;           /* Assessment: one for each operation */
    TargetStatus *target_statuses; /* one for each target */
    Origin origin;                 /* of the operation that matters most */
    Cause cause;
    Drift drift;
    AnomalyScore anomaly;
    Decision decision;
    GPtrArray *reasons;    /* in words; the first is the main one */
    DecisionKind reported; /* what the harness's own log says it decided, or its drift implies */
    bool enforced;

    Micros opened, closed; /* closed is 0 until its result arrives */
    Approval approval;
    char *request;             /* the id by which a person lets it through, if it was stopped */
    char *digest;              /* of its tool and arguments */
    char *digest_without_line; /* likewise, but without its shell line */
    StopQuestion question;
    const char *hint;  /* why the user's last reply did not approve it, or NULL */
    bool was_declined; /* the user has said no to it, or to the same call before */
    char *approver;
    Micros approved;
    bool withheld;     /* the harness was told no, because no approval came */
    GPtrArray *memory; /* MemoryProposal: those for which it was stopped, or NULL */
    Exposure exposure;
    bool answered;        /* its result has arrived */
    char *earlier_run;    /* if this run resumes its session: the run that it was made in */
    bool was_let_discard; /* a script's command that throws away work was judged, and let run */
    bool has_process;     /* some process is known to be its own */
    /* Too many later calls began while it was open, so it is no longer joined to processes. */
    bool lost_window;
};

/* Takes over `call`. */
Action *action_new(Session *session, const LogEvent *event, ParsedCall *call,
                   const char *workspace);
void action_free(Action *self);

static inline TargetStatus *action_target_status(const Action *self, const Target *target)
{
    return &self->target_statuses[target->index];
}

/* Whether the harness was told not to run it. */
bool action_was_denied(const Action *self);

/* The cause as findings give it, or NULL if there is none. */
Json *cause_describe(const Cause *cause);

/* Whether the input is what was read from that file. */
bool input_shows_file(const Input *input, const Target *file);

/* An input as a person would name it, such as "in4 (README.md)". */
char *input_label(const Input *input);
