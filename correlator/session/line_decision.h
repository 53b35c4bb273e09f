/* What is decided about one line of a session log: an action, an objective or a memory write. */
#pragma once

#include "correlator/session/action.h"

/* Its texts belong to the line, or to the session. */
typedef struct {
    LogKind about;
    const char *session, *id;
    DecisionKind kind;
    bool enforced;        /* false if it is only observed */
    const char *reason;   /* the main one, or NULL */
    const char *request;  /* the id with which the user may lift the stop, or NULL */
    bool grantable;       /* and may do so permanently, with `always allow` */
    const char *withheld; /* why a call that needed approval got none, or NULL */
    bool received_before; /* the hook has reported the call that the MCP proxy now asks about */

    const Action *action; /* NULL unless the line is an action */
    const Input *cause;
    Basis basis;
    const char *trust;
    const MemoryProposal *proposal; /* set for a memory write */
    const char *entry;              /* the id under which the proposal was stored */
} LineDecision;

LineDecision line_decision_of_action(const Action *action, const char *session_id);

/* For an objective or a memory write, which is denied if there is a `reason`. */
LineDecision line_decision_new(const LogEvent *event, const Input *cause, const char *reason);

/* The line that `replay` prints, and that the store keeps: as text, and as an object. */
void line_decision_write(const LineDecision *self, GString *out);
Json *line_decision_describe(const LineDecision *self);
