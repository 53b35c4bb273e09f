/* One conversation of one agent: takes its inputs, and leads each action through the gate. */
#pragma once

#include "correlator/gate/anomaly.h"
#include "correlator/gate/approval.h"
#include "correlator/gate/input_index.h"
#include "correlator/gate/objective.h"

#define DEFAULT_AGENT "default"

struct Session {
    char *id;
    guint number; /* within the run, from 0 */
    char *agent;
    const Context *context;
    const Session *parent; /* whose tool call started this one's harness, or NULL */
    bool spoken;           /* a harness has reported on it */
    bool prompted;         /* it has had a prompt, trusted or not */
    bool ended;
    bool has_results; /* its harness says when a call has ended */
    InputIndex *inputs;
    Request *request;
    Objective *objective;
    Anomaly *anomaly;
    Approvals approvals;
    CallNotes notes;
    GPtrArray *actions;
    GHashTable *actions_by_id;
    GPtrArray *flagged_actions; /* the latest that were not allowed */
    GPtrArray *sensitive; /* Input: the latest results whose text may not be passed on freely */
    guint flagged;        /* decisions other than ALLOW */
};

Session *session_new(const Context *context, const char *id, guint number);
void session_free(Session *self);

/* The agent that a session which begins with `event` is of, or NULL if nothing names one. */
const char *session_agent_of(const Context *context, const LogEvent *event);

/* Takes the agent and the workspace from the session's first event, whatever its kind. */
void session_begin(Session *self, const LogEvent *event);

/* Whether what its harness calls the user's turns and the system prompt are to be trusted. */
bool session_has_user(const Session *self);

/* `memory_trust` says how far an input from memory is believed, and is unused for any other. */
typedef enum { MEMORY_OF_USER, MEMORY_OF_PROJECT, MEMORY_UNTRUSTED } MemoryTrust;
const Input *session_take_input(Session *self, const LogEvent *event, MemoryTrust memory_trust);

/* Takes a turn that lifts a stop, and returns the line for the audit trail, with any `grants`. */
Json *session_take_lift(Session *self, const LogEvent *event, Lift lift);

/* Returns the decision's line. */
Json *session_take_objective(Session *self, const LogEvent *event);

/* Where a call is made that has this working directory, which may be NULL. */
CallContext session_call_context(const Session *self, const char *cwd);

Action *session_action(const Session *self, const char *id);
const Baseline *session_baseline(const Session *self);
bool session_observes(const Session *self);

/* The line for a decision on something other than an action. */
Json *decision_describe(const LogEvent *event, bool allowed, const Input *cause,
                        const char *reason);
