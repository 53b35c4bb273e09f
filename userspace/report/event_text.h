/* Stored kernel events and decisions, one to a line. */
#pragma once

#include "correlator/base/json.h"

/* Turns a stored kernel event into what `events --json` prints. */
void event_present(Json *event, const char *session);

/* For an event that has been presented. */
void event_show(Json *event);
char *event_detail(Json *event);

/* `session` may be NULL. */
void decision_show(Json *decision, const char *session);
