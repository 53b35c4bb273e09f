/*
 * The gate's decision on a call, an objective or a memory write, as the journal stores it.
 * line_decision_describe() and the recorder write it. Its texts belong to `json`.
 */
#pragma once

#include "correlator/session/action.h"

/* What became of the call. */
typedef enum {
    CALL_ALLOWED,
    CALL_BLOCKED,
    CALL_ASKED, /* and nobody is known to have answered */
    CALL_DECLINED,
    CALL_APPROVED,
    CALL_WOULD_BLOCK, /* the gate only observed, so the call went ahead */
    CALL_WOULD_ASK,
} CallOutcome;

extern const char *const call_outcome_names[];

/* An answer to a request for approval. */
typedef struct {
    const char *action;
    bool granted;
    const char *by, *why; /* `why` is set if nobody answered */
} StoredAnswer;

StoredAnswer stored_answer_read(Json *object);

/* A call's outcome once it has had one more answer, the object of an `answer` entry. */
CallOutcome call_outcome_after(CallOutcome before, Json *answer);

/* The session's objective at the time of a decision. The lists are arrays of texts. */
typedef struct {
    const char *task, *subtask, *role, *egress;
    Json *resources, *named, *internal_domains;
} StoredObjective;

StoredObjective stored_objective_read(Json *object);

typedef struct {
    Json *json;
    const char *session, *id, *event;
    Micros time;
    DecisionKind kind, rules_alone;
    bool enforced;
    CallOutcome outcome;
    const char *tool, *summary; /* `tool` is NULL unless the decision is on a call */
    const char *cause, *source, *trust, *basis, *excerpt;
    const char *rule, *request, *approved_by;
    bool grantable;
    double drift, scope, egress, incoherence;
    double anomaly, window_anomaly;
    bool has_baseline, has_model_opinion;
    Json *reasons, *signals; /* arrays of texts */
    Json *answers;           /* an array for stored_answer_read(), or NULL */
    Json *objective;         /* for stored_objective_read() */
    struct {
        bool are_known; /* a store of format 1 does not have them */
        const char *command, *skill;
        Json *paths, *hosts; /* arrays of texts */
    } touches;
    Json *stop; /* why a call was stopped; an earlier release did not note it */
} StoredDecision;

/* Takes a reference to `object`. */
StoredDecision *stored_decision_new(Json *object);
void stored_decision_free(StoredDecision *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredDecision, stored_decision_free)

/* Adds the object of an `answer` entry, which may change the outcome. */
void stored_decision_add_answer(StoredDecision *self, Json *answer, Micros time);

/* The decision as it is printed, with its `outcome`. The result belongs to the decision. */
Json *stored_decision_to_json(const StoredDecision *self);

/* The text at that place in an array of texts, or NULL. */
static inline const char *text_at(Json *texts, gsize index)
{
    return json_object_get_string(item_at(texts, index));
}
