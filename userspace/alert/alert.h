/*
 * An alert tells of a finding or a gap, as a flat JSON object. Like an export, it has no text of a
 * prompt or a call.
 */
#pragma once

#include "correlator/correlator.h"

/*
 * A view of an alert. Alerts travel as JSON, through the store and to the process that sends them.
 */
typedef struct {
    Confidence confidence;
    const char *kind, *session, *agent, *host;
    const char *subject, *destination; /* of a finding */
    const char *gap, *detail;          /* of a gap */
    bool prevented;
    gint64 repeats; /* how many more like it were folded into this one */
} AlertFacts;

AlertFacts alert_read(Json *alert);

/* `description` is the finding as it is stored. */
Json *alert_of_finding(const Session *session, Json *description);

/* For a gap of the whole run, `session` is the run's first. */
Json *alert_of_gap(const Session *session, const char *name, const char *detail, Micros time);

/* Whether it reaches the receiver's level. A NULL receiver is the host's log. */
bool alert_reaches(Json *alert, const Alert *receiver);

/* Alerts with the same key say the same, and may be folded into one. */
char *alert_key(Json *alert);

/* One line for people. With `for_chat`, all that an agent chose is kept from being markup. */
char *alert_text(Json *alert, bool for_chat);
