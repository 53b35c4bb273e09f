/* One session's inputs, decisions and findings, for following causes backwards and forwards. */
#pragma once

#include "userspace/report/selection.h"

/* An input or a decision. The rest of it is kept as text, which takes a tenth of the memory. */
typedef struct {
    char *id;
    bool is_decision;
    char *origin; /* a decision's cause, or the action that returned an input; may be NULL */
    char *result; /* the input that an action returned, or NULL */
    Micros time;
    char *json;
    Query stored; /* its entry is the first that this finds */
} Step;

typedef struct {
    Store *store;
    char *session;
    Json *report;
    Json *findings;        /* by action */
    GPtrArray *steps;      /* in order */
    GHashTable *inputs;    /* id → Step */
    GHashTable *decisions; /* likewise */
} History;

/* The first session of the selection, over all its runs. `report` is one that covers it. */
History *history_load(const Selection *selection, Json *report, GError **error);
void history_free(History *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* As history_load(), for the session of a store that an id names. */
History *history_find(Store *store, const char *id, GError **error);

/* The step that `step` came of, or NULL. */
const Step *history_origin(const History *self, const Step *step);

/* A new object, as --json prints it. An input's `text` is only its start. */
Json *step_describe(const Step *step);

/* Reads an input's whole text from the store. */
char *history_read_text(const History *self, const Step *input, GError **error);

/* The findings above low that are about an action, or NULL if there are none. */
Json *history_findings_of(const History *self, const char *action);
