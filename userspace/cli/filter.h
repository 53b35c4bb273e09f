/* The options by which report, events, sessions and tail narrow what they show. */
#pragma once

#include "userspace/cli/cli.h"
#include "userspace/report/report.h"
#include "userspace/store/records/event.h"

typedef struct {
    char *since, *until, *agent, *action, *kind;
    Micros from, to;
} Filter;

/* clang-format off */
#define FILTER_OPTIONS(filter, kinds) \
    TEXT_OPTION("since", &(filter).since, "TIME", "From this time on, or from this long ago, as in 90m"), \
    TEXT_OPTION("until", &(filter).until, "TIME", "Up to this time"), \
    TEXT_OPTION("agent", &(filter).agent, "NAME", "Of this agent; * stands for any text"), \
    TEXT_OPTION("action", &(filter).action, "ID", "Of this action"), \
    TEXT_OPTION("kind", &(filter).kind, "KINDS", "These kinds of " kinds ", separated by commas")
/* clang-format on */

/* `kinds` are those that --kind may name, separated by spaces. */
bool filter_prepare(Filter *self, const char *kinds, GError **error);

bool filter_takes_session(const Filter *self, const StoredSession *session);

bool filter_takes_event(const Filter *self, const StoredEvent *event);
bool filter_takes_finding(const Filter *self, const StoredFinding *finding);
bool filter_takes_decision(const Filter *self, const StoredDecision *decision);

/* A quick test on a stored event's unparsed line: false if the filter would not take the event. */
bool filter_may_take_event(const Filter *self, const char *line, gsize length);

/*
 * Selects the session `id`. Without one, it selects all that fit the time and the agent, or if
 * neither is given, the latest run.
 */
Selection *filter_select(const Filter *self, Store *store, const char *id, GError **error);

/* Takes out the findings and decisions that don't pass. The verdict stays that of the whole. */
void filter_report(const Filter *self, Report *report);
