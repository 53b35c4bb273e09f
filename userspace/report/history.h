/* One session's inputs, decisions and findings, for following causes backwards and forwards. */
#pragma once

#include "userspace/report/selection.h"

typedef struct {
    char *session;
    Json *report;
    Json *steps;     /* inputs and decisions, in order; `event` tells which */
    Json *inputs;    /* by id */
    Json *decisions; /* by id */
} History;

/* The first session of the selection, over all its runs. Inputs keep `text_bytes` of their text. */
History *history_load(const Selection *selection, gsize text_bytes, GError **error);
void history_free(History *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* As history_load(), for the session of a store that an id names. */
History *history_find(Store *store, const char *id, GError **error);

/* The findings above low that are about an action. */
Json *history_findings_of(const History *self, const char *action);

void history_show_input(Json *input, int indent);

/* The action, its cause, its scores and its reasons. */
void history_show_decision(const History *self, Json *decision, int indent);
