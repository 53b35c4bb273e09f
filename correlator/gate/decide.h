/*
 * The last stage of the gate, and the only one that makes a decision. docs/gate.md has the table.
 */
#pragma once

#include "correlator/session/action.h"

/* All that a decision depends on, beside the action's assessments, cause, drift and anomaly. */
typedef struct {
    const Policy *policy;
    bool coding;
    const Rule *rule;         /* the strictest rule on the tool or any command, or NULL */
    const Assessment *memory; /* of the worst line that it would add to a memory file, or NULL */
    bool approved;            /* a person has approved this very call */
    bool flooding;            /* the session has used up its requests for this minute */
    bool alarmed;             /* it has had a high finding, and its user has not said to go on */
    bool user_may_lift;       /* the session has a user who may answer for themselves */
} Circumstances;

Decision decide(const Action *action, const Circumstances *circumstances);

/* What the table and the rules say of one operation, before drift, anomaly and approvals. */
DecisionKind decision_for_operation(const Assessment *assessment, bool coding);

/* An operation whose grant would hold more commands than this gets none. */
#define GRANT_COMMANDS_MAX 64

/* How many of the call's commands, from the first on, are part of the operation's grant. */
guint grant_command_count(const Operation *operation);

/*
 * Whether `always allow` may cover the operation. It may not if its targets or its place can't be
 * named, if hostile text asked for it, or if a secret leaves: those are allowed one call at a time.
 */
bool assessment_is_grantable(const Assessment *self);
