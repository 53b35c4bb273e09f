/* What became of a call, or of a change to the objective or to memory. */
#pragma once

#include "correlator/base/json.h"

typedef enum {
    CALL_ALLOWED,
    CALL_BLOCKED,
    CALL_ASKED, /* and nobody is known to have answered */
    CALL_DECLINED,
    CALL_APPROVED,
    CALL_WOULD_BLOCK, /* the gate only observed, so it went ahead */
    CALL_WOULD_ASK,
} CallOutcome;

extern const char *const call_outcome_names[];

/* From a stored decision's `decision`, `enforced` and `answers`. */
CallOutcome call_outcome_of(Json *decision);

/* Adds an `answer` entry's object to the decision's `answers`. */
void call_add_answer(Json *decision, Json *answer, Micros time);

bool call_outcome_is_stop(CallOutcome outcome);

/* What the user or an operator can do so that the call runs; NULL unless it is stopped. */
char *call_how_to_allow(Json *decision);

/* One of ruling_names as a verb: allow, ask or block. */
const char *decision_in_words(const char *decision_name);
