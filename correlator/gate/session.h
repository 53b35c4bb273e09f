/* One conversation of one agent: takes its inputs, and decides on its actions. */
#pragma once

#include "correlator/gate/action.h"
#include "correlator/gate/anomaly.h"
#include "correlator/gate/objective.h"

#define DEFAULT_AGENT "default"

struct Session {
    char *id;
    guint number; /* within the run, from 0 */
    char *agent;
    const Context *context;
    const Session *parent; /* whose tool call started this one's harness, or NULL */
    bool spoken;           /* a harness has reported on it */
    bool ended;
    bool has_results; /* its harness says when a call has ended */
    Ledger *ledger;
    Objective *objective;
    Anomaly *anomaly;
    GPtrArray *actions;
    GHashTable *actions_by_id;
    GPtrArray *flagged_actions; /* the latest that were not allowed */
    GPtrArray *requests;        /* the latest that needed approval */
    GHashTable *remotes;
    guint flagged; /* decisions other than ALLOW */
};

Session *session_new(const Context *context, const char *id, guint number);
void session_free(Session *self);

/* The agent that a session which begins with `event` is of, or NULL if nothing names one. */
const char *session_agent_of(const Context *context, const LogEvent *event);

/* Takes the agent and the workspace from the session's first event, whatever its kind. */
void session_begin(Session *self, const LogEvent *event);

const Input *session_take_input(Session *self, const LogEvent *event);

/* `abuse` is set to what is wrong with its request for approval, or NULL. */
Action *session_take_action(Session *self, const LogEvent *event, const char **abuse);

/* Returns the decision's line. */
Json *session_take_objective(Session *self, const LogEvent *event);

Action *session_action(const Session *self, const char *id);
const Baseline *session_baseline(const Session *self);
bool session_observes(const Session *self);

/* The line for a decision on something other than an action. */
Json *decision_describe(const LogEvent *event, bool allowed, const Input *cause,
                        const char *reason);
