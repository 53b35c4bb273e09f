/* One session's inputs, decisions and findings, for following causes backwards and forwards. */
#pragma once

#include "userspace/report/report.h"
#include "userspace/report/text_pool.h"

/*
 * An input or a decision. Its details stay unparsed in `json`, which takes a tenth of the memory.
 */
typedef struct Step {
    char *id;
    guint index; /* in the history's steps */
    bool is_decision;
    bool is_flagged; /* it is a decision that did not allow */
    const struct Step
        *origin; /* a decision's cause, or the action that returned an input; or NULL */
    const struct Step *result; /* the input that an action returned, or NULL */
    Micros time;
    char *json;
    Query stored;     /* finds its line of the log; `kinds` is NULL if it has none */
    PooledText *text; /* as history_read_text() gives it, if the history has a pool; else NULL */
} Step;

typedef struct {
    Store *store;
    char *session;
    const Report *report;
    Report *own_report;    /* the same, if the history has built it; else NULL */
    GHashTable *findings;  /* action → array of StoredFinding; NULL if there are none */
    GPtrArray *steps;      /* in order */
    GHashTable *inputs;    /* id → the latest Step that has it */
    GHashTable *decisions; /* likewise */
} History;

/*
 * The first session of the selection, over all its runs. `report` covers it, and must outlive the
 * history. The steps' texts go into `pool`, which may be NULL.
 */
History *history_load(const Selection *selection, const Report *report, TextPool *pool,
                      GError **error);
void history_free(History *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Frees the tables that find a step by its id. history_step_named() must not be called after it. */
void history_drop_names(History *self);

/* As history_load(), for the session of a store that an id names. */
History *history_find(Store *store, const char *id, GError **error);

/* The latest decision or input with that id, whole or as it is shown; or NULL. */
const Step *history_step_named(const History *self, const char *name, bool is_decision);

/*
 * The stored part of a step that is an input. Its texts belong to `json`, which the caller frees.
 */
typedef struct {
    Json *json;
    const char *id, *source, *path;
    const char *action; /* that returned it, or NULL */
    const char *text;   /* only its start */
} StoredInput;

void stored_input_clear(StoredInput *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoredInput, stored_input_clear)

/* Each is for a step of that kind. */
StoredInput step_input(const Step *step);
StoredDecision *step_decision(const Step *step);

/* A new object, as --json prints it. An input's `text` is only its start. */
Json *step_describe(const Step *step);

/*
 * Reads from the store the whole text of an input or a memory write, or a call's arguments as JSON.
 */
char *history_read_text(const History *self, const Step *step, GError **error);

/* The findings above low that are about an action. The array may be empty. */
const GPtrArray *history_findings_of(const History *self, const char *action);
