/* Prints stored kernel events and decisions, one to a line. */
#pragma once

#include "userspace/store/records/decision.h"
#include "userspace/store/records/event.h"

void event_show(const StoredEvent *event);

/* What follows the kind in that line, such as a path and its access. */
char *event_detail(const StoredEvent *event);

/* `session` may be NULL. */
void decision_show(const StoredDecision *decision, const char *session);
