/* A hook's request while it is served, for hook_request.c and hook_notices.c. */
#pragma once

#include "userspace/harness/harness.h"
#include "userspace/model/model.h"
#include "userspace/requests/hook_request.h"
#include "userspace/watch/run.h"

typedef enum {
    STATE_TRANSLATE,
    STATE_PREPARE,
    STATE_ASK_MODEL,
    STATE_DECIDE,
    STATE_HOLD,
    STATE_REPLY,
} State;

typedef struct {
    Incoming *incoming;
    State state;
    const Harness *harness; /* NULL if the greeting names none */
    bool asks_to_observe;
    bool observing; /* if so, a failure denies nothing */
    bool recorded;  /* at least one of its lines has been */
    bool has_waited;
    bool only_reports; /* see name_only_reports() */

    GPtrArray *lines; /* those still to go, of which the first is at hand */
    GPtrArray *added; /* those of them that the daemon added, and that get no answer */
    Question *question;
    const Action *held;
    char *notice, *warning; /* for the response to the line at hand, or NULL */
    Json *result;           /* likewise, to replace its call's */
    Reply reply;
} HookRequest;

/*
 * Updates the guard, and adds any refusals to the response. They go with the next result or prompt,
 * which is when the model reads again.
 */
void hook_request_update_guard(HookRequest *self, Run *run, const Answer *answer, Json *line);

/* Has the response replace a result that holds a secret's value, or else tell the user of it. */
void hook_request_hide_values(HookRequest *self, Run *run, const Session *session, Json *line);
